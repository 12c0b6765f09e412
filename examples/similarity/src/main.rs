//! Ranks sentences by how like a query they are, with all-MiniLM-L6-v2. `docs/models.md` has the commands.

use opforge::Program;
use opforge::prelude::*;
use std::path::PathBuf;
use tokenizers::{EncodeOptions, Tokenizer};

fn main() -> Result<(), tokenizers::Error> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [folder, query, sentences @ ..] = &arguments[..] else {
        return Err("usage: similarity FOLDER QUERY SENTENCE...".into());
    };
    let model = Program::load(PathBuf::from(folder).join("minilm.pt2"))?;
    let tokenizer = tokenizers::from_file(PathBuf::from(folder).join("tokenizer.json"))?;

    let query = embed(&model, &tokenizer, query)?;
    let mut ranked = Vec::new();
    for sentence in sentences {
        let score = call!("cosine_similarity", query, embed(&model, &tokenizer, sentence)?)?.into_tensor()?;
        ranked.push((score.item::<f32>()?, sentence));
    }
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    ranked.iter().for_each(|(score, sentence)| println!("{score:7.4}  {sentence}"));
    Ok(())
}

/// The mean of the vectors of the sentence's tokens.
fn embed(model: &Program, tokenizer: &Tokenizer, sentence: &str) -> Result<Tensor, tokenizers::Error> {
    // The saved tokenizer may pad, and the mean must not include that.
    let mut options = EncodeOptions::default();
    options.padding = tokenizers::Override::Off;
    let encodings = tokenizer.encode(sentence, &options).wait()?;
    let ids: Vec<i64> = encodings[0].ids().iter().map(|&id| i64::from(id)).collect();
    let ids = Tensor::from_slice(&ids, [1, ids.len() as i64])?;
    let outputs = model.run_named(&[("input_ids", &ids), ("attention_mask", &ids.ones_like()?)])?;
    Ok(outputs.tensor("last_hidden_state")?.mean_dim(1)?)
}
