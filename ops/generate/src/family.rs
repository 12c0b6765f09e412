//! Sorts ops into files by the words in their names.

pub struct Family {
    pub name: &'static str,
    pub about: &'static str,
    /// An op belongs to the first family that has one of its words. A word that ends in `*` is a prefix.
    words: &'static str,
}

pub const FAMILIES: &[Family] = &[
    Family {
        name: "foreach",
        about: "Ops over lists of tensors, and optimiser steps",
        words: "foreach adam* adagrad sgd amp",
    },
    Family { name: "special", about: "Special functions", words: "special" },
    Family {
        name: "spectral",
        about: "Fourier transforms and windows",
        words: "fft cufft stft istft window",
    },
    Family {
        name: "quantized",
        about: "Quantization",
        words: "quant* dequantize q qparams qscheme fbgemm int4pack int8pack fp16 repr",
    },
    Family {
        name: "sparse",
        about: "Sparse and nested tensors",
        words: "sparse csr coo coalesce* indices ccol crow nnz values dense nested jagged padded cslt spdiags spsolve hspmm smm sspaddmm",
    },
    Family {
        name: "linalg",
        about: "Matrix products and linear algebra",
        words: "linalg mm bmm addmm addbmm baddbmm matmul mv addmv addr dot vdot outer inner ger kron cross einsum tensordot \
            cholesky lu qr svd geqrf orgqr ormqr det logdet slogdet inverse pinverse matrix triangular trace",
    },
    Family {
        name: "loss",
        about: "Losses and distances",
        words: "loss entropy kl dist cdist pdist distance similarity",
    },
    Family {
        name: "convolution",
        about: "Convolution, pooling, padding and resampling",
        words: "conv1d conv2d conv3d conv convolution pool* unpool* upsample pad* im2col col2im grid shuffle unshuffle",
    },
    Family {
        name: "nn",
        about: "Layers and activations",
        words: "relu* elu selu celu gelu silu glu prelu rrelu mish sigmoid hard* soft* threshold norm dropout embedding linear \
            bilinear attention sdp transformer rnn lstm gru mkldnn cudnn miopen thnn hot",
    },
    Family {
        name: "random",
        about: "Random numbers",
        words: "rand* normal uniform bernoulli multinomial poisson binomial cauchy exponential geometric dirichlet sobol philox",
    },
    Family {
        name: "factory",
        about: "New tensors",
        words: "empty zeros ones full arange range linspace logspace eye new tensor from",
    },
    Family {
        name: "indexing",
        about: "Indexing, searching and sorting",
        words: "index* gather scatter take put masked where nonzero argwhere searchsorted bucketize sort argsort msort topk \
            kthvalue unique* isin",
    },
    Family {
        name: "shape",
        about: "Views, shapes and copies",
        words: "view reshape resize expand permute transpose t squeeze unsqueeze flatten unflatten ravel narrow select slice \
            split* chunk unbind cat concat* stack hstack vstack dstack hsplit vsplit dsplit repeat tile flip* roll rot90 \
            diag* tril triu unfold strided copy clone contiguous to alias detach set size stride move* swap* broadcast \
            atleast meshgrid",
    },
    Family {
        name: "reduction",
        about: "Reductions and scans",
        words: "sum nansum mean nanmean prod max min amax amin aminmax argmax argmin all any std var median nanmedian mode \
            nanquantile cum* logsumexp logcumsumexp count hist* bincount cov corrcoef trap* reduce",
    },
    Family { name: "math", about: "Elementwise arithmetic, comparisons, and the rest", words: "*" },
];

impl Family {
    pub fn trait_name(&self) -> String {
        format!("{}{}Methods", self.name[..1].to_uppercase(), &self.name[1..])
    }
}

pub fn of(op: &str) -> &'static Family {
    // These two words mean something else in `max_pool2d_with_indices` and `quantile`.
    let op = op.replace("_with_indices", "").replace("quantile", "median");
    let has = |word: &str| {
        op.split('_')
            .any(|part| word.strip_suffix('*').map_or(part == word, |prefix| part.starts_with(prefix)))
    };
    FAMILIES
        .iter()
        .find(|family| family.words.split_whitespace().any(has))
        .expect("the last family takes every op")
}
