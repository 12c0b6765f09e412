//! The 214 names of `tests/data/aten.tsv`, typed and by name, against torch's results.

use crate::common::recording::Recording;
use opforge::prelude::*;
use opforge::{FromValue, ops};

#[test]
fn every_name_matches_torch_typed_and_by_name() {
    let (recording, mut count) = (Recording::by("record_surface.py"), 0);
    for call in recording.calls() {
        let name = call.op();
        assert!(call.line.get("error").is_none(), "{name} has no result to compare");
        call.check(|args| opforge::call(name, &args.positional))
            .unwrap_or_else(|how| panic!("{name} by name: {how}"));
        call.check(|args| typed(name, Next(args.positional.iter())))
            .unwrap_or_else(|how| panic!("{name}: {how}"));
        count += 1;
    }
    assert_eq!(count, 214);
}

/// Takes the next argument as the type that a wrapper wants.
struct Next<'a>(std::slice::Iter<'a, Value>);

impl<'a> Next<'a> {
    fn get<T: FromValue>(&mut self) -> T {
        self.0.next().unwrap().clone().extract().unwrap()
    }

    fn scalar(&mut self) -> Scalar {
        self.get()
    }

    fn tensor(&mut self) -> &'a Tensor {
        self.some_tensor().unwrap()
    }

    fn some_tensor(&mut self) -> Option<&'a Tensor> {
        Some(self.leaked())
    }

    fn some_text(&mut self) -> Option<&'a str> {
        Some(self.leaked::<String>())
    }

    fn some_generator(&mut self) -> Option<&'a Generator> {
        Some(self.leaked())
    }

    fn tensors(&mut self) -> &'a [Tensor] {
        self.leaked::<Vec<_>>()
    }

    fn scalars(&mut self) -> &'a [Scalar] {
        self.leaked::<Vec<_>>()
    }

    fn leaked<T: FromValue>(&mut self) -> &'a T {
        Box::leak(Box::new(self.get()))
    }
}

fn typed(name: &str, mut next: Next) -> Result<Value> {
    macro_rules! wrappers {
        ($($wrapper:ident($($take:ident)*))*) => {
            match name {
                $(stringify!($wrapper) => ops::$wrapper($(next.$take()),*).map(Value::from),)*
                _ => panic!("{name} is not in the list"),
            }
        };
    }
    wrappers! {
        _foreach_reciprocal_l(tensors)
        _foreach_reciprocal__l(tensors)
        _foreach_sigmoid_l(tensors)
        _foreach_sigmoid__l(tensors)
        _foreach_trunc_l(tensors)
        _foreach_trunc__l(tensors)
        _foreach_addcdiv__llls(tensors tensors tensors scalar)
        _foreach_addcdiv__lll(tensors tensors tensors)
        _foreach_addcmul__llls(tensors tensors tensors scalar)
        _foreach_addcmul__lll(tensors tensors tensors)
        _foreach_addcdiv__lllA(tensors tensors tensors scalars)
        _foreach_addcmul__lllA(tensors tensors tensors scalars)
        _foreach_addcdiv_llls(tensors tensors tensors scalar)
        _foreach_addcdiv_lll(tensors tensors tensors)
        _foreach_addcmul_llls(tensors tensors tensors scalar)
        _foreach_addcmul_lll(tensors tensors tensors)
        _foreach_addcdiv_lllA(tensors tensors tensors scalars)
        _foreach_addcmul_lllA(tensors tensors tensors scalars)
        _foreach_maximum_ll(tensors tensors)
        _foreach_minimum_ll(tensors tensors)
        _foreach_norm_ls(tensors scalar)
        _foreach_norm_l(tensors)
        bucketize_ttbb(tensor tensor get get)
        bucketize_ttb(tensor tensor get)
        bucketize_tt(tensor tensor)
        bucketize_out_tttbb(tensor tensor tensor get get)
        bucketize_out_tttb(tensor tensor tensor get)
        bucketize_out_ttt(tensor tensor tensor)
        bucketize_stbb(scalar tensor get get)
        bucketize_stb(scalar tensor get)
        bucketize_st(scalar tensor)
        searchsorted_ttbbst(tensor tensor get get some_text some_tensor)
        searchsorted_ttbbs(tensor tensor get get some_text)
        searchsorted_ttbb(tensor tensor get get)
        searchsorted_ttb(tensor tensor get)
        searchsorted_tt(tensor tensor)
        _torch_cuda_cu_linker_symbol_op_t(tensor)
        searchsorted_out_tttbbst(tensor tensor tensor get get some_text some_tensor)
        searchsorted_out_tttbbs(tensor tensor tensor get get some_text)
        searchsorted_out_tttbb(tensor tensor tensor get get)
        searchsorted_out_tttb(tensor tensor tensor get)
        searchsorted_out_ttt(tensor tensor tensor)
        searchsorted_tsbbst(tensor scalar get get some_text some_tensor)
        searchsorted_tsbbs(tensor scalar get get some_text)
        searchsorted_tsbb(tensor scalar get get)
        searchsorted_tsb(tensor scalar get)
        searchsorted_ts(tensor scalar)
        _convert_indices_from_coo_to_csr_tlb(tensor get get)
        _convert_indices_from_coo_to_csr_tl(tensor get)
        _convert_indices_from_coo_to_csr_out_ttlb(tensor tensor get get)
        _convert_indices_from_coo_to_csr_out_ttl(tensor tensor get)
        _convert_indices_from_csr_to_coo_ttbb(tensor tensor get get)
        _convert_indices_from_csr_to_coo_ttb(tensor tensor get)
        _convert_indices_from_csr_to_coo_tt(tensor tensor)
        _convert_indices_from_csr_to_coo_out_tttbb(tensor tensor tensor get get)
        _convert_indices_from_csr_to_coo_out_tttb(tensor tensor tensor get)
        _convert_indices_from_csr_to_coo_out_ttt(tensor tensor tensor)
        mse_loss_out_tttl(tensor tensor tensor get)
        mse_loss_out_ttt(tensor tensor tensor)
        mse_loss_ttl(tensor tensor get)
        mse_loss_tt(tensor tensor)
        mse_loss_backward_out_ttttl(tensor tensor tensor tensor get)
        mse_loss_backward_tttl(tensor tensor tensor get)
        l1_loss_out_tttl(tensor tensor tensor get)
        l1_loss_out_ttt(tensor tensor tensor)
        l1_loss_ttl(tensor tensor get)
        l1_loss_tt(tensor tensor)
        l1_loss_backward_out_ttttl(tensor tensor tensor tensor get)
        l1_loss_backward_tttl(tensor tensor tensor get)
        multi_margin_loss_out_tttsstl(tensor tensor tensor scalar scalar some_tensor get)
        multi_margin_loss_out_tttsst(tensor tensor tensor scalar scalar some_tensor)
        multi_margin_loss_out_tttss(tensor tensor tensor scalar scalar)
        multi_margin_loss_out_ttts(tensor tensor tensor scalar)
        multi_margin_loss_out_ttt(tensor tensor tensor)
        multi_margin_loss_ttsstl(tensor tensor scalar scalar some_tensor get)
        multi_margin_loss_ttsst(tensor tensor scalar scalar some_tensor)
        multi_margin_loss_ttss(tensor tensor scalar scalar)
        multi_margin_loss_tts(tensor tensor scalar)
        multi_margin_loss_tt(tensor tensor)
        multi_margin_loss_backward_out_ttttsstl(tensor tensor tensor tensor scalar scalar some_tensor get)
        multi_margin_loss_backward_out_ttttsst(tensor tensor tensor tensor scalar scalar some_tensor)
        multi_margin_loss_backward_out_ttttss(tensor tensor tensor tensor scalar scalar)
        multi_margin_loss_backward_tttsstl(tensor tensor tensor scalar scalar some_tensor get)
        multi_margin_loss_backward_tttsst(tensor tensor tensor scalar scalar some_tensor)
        multi_margin_loss_backward_tttss(tensor tensor tensor scalar scalar)
        multilabel_margin_loss_out_tttl(tensor tensor tensor get)
        multilabel_margin_loss_out_ttt(tensor tensor tensor)
        multilabel_margin_loss_ttl(tensor tensor get)
        multilabel_margin_loss_tt(tensor tensor)
        multilabel_margin_loss_forward_out_ttttl(tensor tensor tensor tensor get)
        multilabel_margin_loss_forward_ttl(tensor tensor get)
        multilabel_margin_loss_backward_out_ttttlt(tensor tensor tensor tensor get tensor)
        multilabel_margin_loss_backward_tttlt(tensor tensor tensor get tensor)
        nll_loss_out_ttttll(tensor tensor tensor some_tensor get get)
        nll_loss_out_ttttl(tensor tensor tensor some_tensor get)
        nll_loss_out_tttt(tensor tensor tensor some_tensor)
        nll_loss_out_ttt(tensor tensor tensor)
        nll_loss_nd_tttll(tensor tensor some_tensor get get)
        nll_loss_nd_tttl(tensor tensor some_tensor get)
        nll_loss_nd_ttt(tensor tensor some_tensor)
        nll_loss_nd_tt(tensor tensor)
        nll_loss_tttll(tensor tensor some_tensor get get)
        nll_loss_tttl(tensor tensor some_tensor get)
        nll_loss_ttt(tensor tensor some_tensor)
        nll_loss_tt(tensor tensor)
        nll_loss_forward_out_tttttll(tensor tensor tensor tensor some_tensor get get)
        nll_loss_forward_tttll(tensor tensor some_tensor get get)
        nll_loss_backward_out_tttttllt(tensor tensor tensor tensor some_tensor get get tensor)
        nll_loss_backward_ttttllt(tensor tensor tensor some_tensor get get tensor)
        nll_loss2d_out_ttttll(tensor tensor tensor some_tensor get get)
        nll_loss2d_out_ttttl(tensor tensor tensor some_tensor get)
        nll_loss2d_out_tttt(tensor tensor tensor some_tensor)
        nll_loss2d_out_ttt(tensor tensor tensor)
        nll_loss2d_tttll(tensor tensor some_tensor get get)
        nll_loss2d_tttl(tensor tensor some_tensor get)
        nll_loss2d_ttt(tensor tensor some_tensor)
        nll_loss2d_tt(tensor tensor)
        nll_loss2d_forward_out_tttttll(tensor tensor tensor tensor some_tensor get get)
        nll_loss2d_forward_tttll(tensor tensor some_tensor get get)
        nll_loss2d_backward_out_tttttllt(tensor tensor tensor tensor some_tensor get get tensor)
        nll_loss2d_backward_ttttllt(tensor tensor tensor some_tensor get get tensor)
        smooth_l1_loss_out_tttld(tensor tensor tensor get get)
        smooth_l1_loss_out_tttl(tensor tensor tensor get)
        smooth_l1_loss_out_ttt(tensor tensor tensor)
        smooth_l1_loss_ttld(tensor tensor get get)
        smooth_l1_loss_ttl(tensor tensor get)
        smooth_l1_loss_tt(tensor tensor)
        smooth_l1_loss_backward_out_ttttld(tensor tensor tensor tensor get get)
        smooth_l1_loss_backward_tttld(tensor tensor tensor get get)
        huber_loss_out_tttld(tensor tensor tensor get get)
        huber_loss_out_tttl(tensor tensor tensor get)
        huber_loss_out_ttt(tensor tensor tensor)
        huber_loss_ttld(tensor tensor get get)
        huber_loss_ttl(tensor tensor get)
        huber_loss_tt(tensor tensor)
        huber_loss_backward_out_ttttld(tensor tensor tensor tensor get get)
        huber_loss_backward_tttld(tensor tensor tensor get get)
        soft_margin_loss_out_tttl(tensor tensor tensor get)
        soft_margin_loss_out_ttt(tensor tensor tensor)
        soft_margin_loss_ttl(tensor tensor get)
        soft_margin_loss_tt(tensor tensor)
        soft_margin_loss_backward_out_ttttl(tensor tensor tensor tensor get)
        soft_margin_loss_backward_tttl(tensor tensor tensor get)
        elu_out_ttsss(tensor tensor scalar scalar scalar)
        elu_out_ttss(tensor tensor scalar scalar)
        elu_out_tts(tensor tensor scalar)
        elu_out_tt(tensor tensor)
        elu_tsss(tensor scalar scalar scalar)
        elu_tss(tensor scalar scalar)
        elu_ts(tensor scalar)
        elu_t(tensor)
        elu_backward_out_ttsssbt(tensor tensor scalar scalar scalar get tensor)
        elu_backward_tsssbt(tensor scalar scalar scalar get tensor)
        elu__tsss(tensor scalar scalar scalar)
        elu__tss(tensor scalar scalar)
        elu__ts(tensor scalar)
        elu__t(tensor)
        glu_out_ttl(tensor tensor get)
        glu_out_tt(tensor tensor)
        glu_tl(tensor get)
        glu_t(tensor)
        glu_backward_out_tttl(tensor tensor tensor get)
        glu_backward_ttl(tensor tensor get)
        hardsigmoid_out_tt(tensor tensor)
        hardsigmoid_t(tensor)
        hardsigmoid__t(tensor)
        hardsigmoid_backward_out_ttt(tensor tensor tensor)
        hardsigmoid_backward_tt(tensor tensor)
        hardtanh_out_ttss(tensor tensor scalar scalar)
        hardtanh_out_tts(tensor tensor scalar)
        hardtanh_out_tt(tensor tensor)
        hardtanh_tss(tensor scalar scalar)
        hardtanh_ts(tensor scalar)
        hardtanh_t(tensor)
        hardtanh_backward_out_tttss(tensor tensor tensor scalar scalar)
        hardtanh_backward_ttss(tensor tensor scalar scalar)
        hardtanh__tss(tensor scalar scalar)
        hardtanh__ts(tensor scalar)
        hardtanh__t(tensor)
        hardswish_out_tt(tensor tensor)
        hardswish_t(tensor)
        hardswish__t(tensor)
        hardswish_backward_tt(tensor tensor)
        leaky_relu_out_tts(tensor tensor scalar)
        leaky_relu_out_tt(tensor tensor)
        leaky_relu_ts(tensor scalar)
        leaky_relu_t(tensor)
        leaky_relu_backward_out_tttsb(tensor tensor tensor scalar get)
        leaky_relu_backward_ttsb(tensor tensor scalar get)
        leaky_relu__ts(tensor scalar)
        leaky_relu__t(tensor)
        log_sigmoid_out_tt(tensor tensor)
        log_sigmoid_t(tensor)
        log_sigmoid_forward_out_ttt(tensor tensor tensor)
        log_sigmoid_forward_t(tensor)
        log_sigmoid_backward_out_tttt(tensor tensor tensor tensor)
        log_sigmoid_backward_ttt(tensor tensor tensor)
        rrelu_with_noise_out_tttssbG(tensor tensor tensor scalar scalar get some_generator)
        rrelu_with_noise_out_tttssb(tensor tensor tensor scalar scalar get)
        rrelu_with_noise_out_tttss(tensor tensor tensor scalar scalar)
        rrelu_with_noise_out_ttts(tensor tensor tensor scalar)
        rrelu_with_noise_out_ttt(tensor tensor tensor)
        rrelu_with_noise_ttssbG(tensor tensor scalar scalar get some_generator)
        rrelu_with_noise_ttssb(tensor tensor scalar scalar get)
        rrelu_with_noise_ttss(tensor tensor scalar scalar)
        rrelu_with_noise_tts(tensor tensor scalar)
        rrelu_with_noise_tt(tensor tensor)
        rrelu_with_noise_backward_tttssbb(tensor tensor tensor scalar scalar get get)
        rrelu_with_noise__ttssbG(tensor tensor scalar scalar get some_generator)
        rrelu_with_noise__ttssb(tensor tensor scalar scalar get)
        rrelu_with_noise__ttss(tensor tensor scalar scalar)
        rrelu_with_noise__tts(tensor tensor scalar)
        rrelu_with_noise__tt(tensor tensor)
        softplus_out_ttss(tensor tensor scalar scalar)
    }
}
