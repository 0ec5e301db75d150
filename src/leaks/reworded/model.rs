//! The embedding model: where its files are, and what it makes of a text.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow, ensure};
use etcetera::BaseStrategy;
use icu_normalizer::DecomposingNormalizerBorrowed;
use rayon::prelude::*;
use rten::{ModelOptions, RunOptions, ThreadPool, Value, op_registry};
use rten_text::tokenizer::{EncodeOptions, Tokenizer};
use sha2::{Digest, Sha256};

use crate::text::is_letter;

/// all-MiniLM-L6-v2 with 8-bit weights, under the Apache-2.0 licence.
pub const REPOSITORY: &str = "Xenova/all-MiniLM-L6-v2";
pub const REVISION: &str = "751bff37182d3f1213fa05d7196b954e230abad9";

/// One of the model's files.
pub struct File {
    /// In its repository, and in its folder.
    pub name: &'static str,
    pub bytes: u64,
    sha256: &'static str,
}

const WEIGHTS: File = File {
    name: "onnx/model_quantized.onnx",
    bytes: 22_972_370,
    sha256: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
};
const TOKENIZER: File = File {
    name: "tokenizer.json",
    bytes: 711_661,
    sha256: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
};
pub const FILES: [File; 2] = [WEIGHTS, TOKENIZER];

/// The model was trained on texts of up to this many tokens.
const MOST_TOKENS: usize = 128;

impl File {
    pub fn matches(&self, bytes: &[u8]) -> bool {
        hex::encode(Sha256::digest(bytes)) == self.sha256
    }

    pub fn read(&self, folder: &Path) -> Result<Vec<u8>> {
        let bytes = fs_err::read(folder.join(self.name))?;
        ensure!(self.matches(&bytes), "`{}` does not match its checksum", self.name);
        Ok(bytes)
    }
}

/// Where the model is, or is to be downloaded to.
pub fn folder() -> Result<PathBuf> {
    if let Some(named) = std::env::var_os("HELDOUT_MODEL").filter(|it| !it.is_empty()) {
        return Ok(named.into());
    }
    let folders = etcetera::choose_base_strategy()
        .context("there is no home folder for the model. Name a folder in `HELDOUT_MODEL`")?;
    Ok(folders.cache_dir().join("heldout").join(format!("model-{REVISION:.8}")))
}

/// Whether the files are there. They are read only once there is a text to embed.
pub(super) fn is_installed() -> bool {
    folder().is_ok_and(|folder| FILES.iter().all(|file| folder.join(file.name).is_file()))
}

/// For each text, a vector of length 1.
pub(super) fn embed(texts: &[&str]) -> Result<Vec<Vec<f32>>> {
    static MODEL: OnceLock<Result<rten::Model>> = OnceLock::new();
    let folder = folder()?;
    let (model, tokens) =
        rayon::join(|| MODEL.get_or_init(|| load(&folder)), || tokenize(&folder, texts));
    let (model, tokens) = (model.as_ref().map_err(|error| anyhow!("{error:#}"))?, tokens?);
    // One text a run: with 8-bit weights, the other texts of a batch would change its vector.
    let pool = Arc::new(ThreadPool::with_num_threads(rayon::current_num_threads()));
    pool.run(|| tokens.into_par_iter().map(|tokens| run(model, tokens, &pool)).collect())
}

fn load(folder: &Path) -> Result<rten::Model> {
    #[rustfmt::skip]
    let operators = op_registry!(
        Add, Cast, Concat, DequantizeLinear, Div, DynamicQuantizeLinear, Erf, Gather, MatMul,
        MatMulInteger, Mul, Pow, ReduceMean, Reshape, Shape, Slice, Softmax, Sqrt, Sub, Transpose,
        Unsqueeze
    );
    Ok(ModelOptions::with_ops(operators).prepack_weights(true).load(WEIGHTS.read(folder)?)?)
}

fn tokenize(folder: &Path, texts: &[&str]) -> Result<Vec<Vec<i32>>> {
    // With a normalizer, rten-text panics on a word of many pieces. `normalize` does its job.
    let mut settings: serde_json::Value = serde_json::from_slice(&TOKENIZER.read(folder)?)?;
    settings["normalizer"].take();
    let tokenizer = Tokenizer::from_json(&settings.to_string())?;
    let tokens = |text: &&str| {
        let options = EncodeOptions { max_chunk_len: Some(MOST_TOKENS), overlap: 0 };
        Ok(tokenizer
            .encode(&normalize(text), Some(options))?
            .token_ids()
            .iter()
            .map(|id| *id as i32)
            .collect())
    };
    texts.iter().map(tokens).collect()
}

/// The model's English words are ASCII, in lower case.
fn normalize(text: &str) -> String {
    let chars = DecomposingNormalizerBorrowed::new_nfkd().normalize_iter(text.chars());
    let chars = chars.filter(|c| c.is_ascii() || !is_letter(*c));
    chars.map(|c| if c.is_ascii_graphic() { c.to_ascii_lowercase() } else { ' ' }).collect()
}

fn run(model: &rten::Model, tokens: Vec<i32>, pool: &Arc<ThreadPool>) -> Result<Vec<f32>> {
    let count = tokens.len();
    let inputs = [
        ("input_ids", tokens),
        ("attention_mask", vec![1; count]),
        ("token_type_ids", vec![0; count]),
    ];
    let inputs = inputs.into_iter().map(|(name, values)| {
        Ok((model.node_id(name)?, Value::from_shape([1, count], values)?.into()))
    });
    let options = RunOptions::default().with_thread_pool(Some(Arc::clone(pool)));
    let output = model.node_id("last_hidden_state")?;
    let [states] = model.run_n(inputs.collect::<Result<_>>()?, [output], Some(options))?;
    let ([_, _, width], states) = states.into_shape_vec::<f32, 3>()?;
    let sum = Vec::from_iter((0..width).map(|at| states[at..].iter().step_by(width).sum::<f32>()));
    let length = cosine(&sum, &sum).sqrt();
    Ok(sum.iter().map(|value| value / length).collect())
}

/// Of two vectors of length 1.
pub(super) fn cosine(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
