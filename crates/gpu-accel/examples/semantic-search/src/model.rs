//! Turns texts into vectors, with a BERT model run by candle.

use std::fs;
use std::path::Path;

use anyhow::{Context, Error, Result};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::{BertModel, Config, DTYPE};
use gpu_accel::GPUAccelerator;
use gpu_accel::candle_core::Tensor;
use gpu_accel::ndarray::Array2;
use tokenizers::{Encoding, PaddingParams, Tokenizer, TruncationParams};

/// The model's authors cut texts at this many tokens.
const MAX_TOKENS: usize = 256;

pub struct Model {
    bert: BertModel,
    tokenizer: Tokenizer,
}

impl Model {
    pub fn load(folder: &Path) -> Result<Self> {
        let read = |name| {
            let path = folder.join(name);
            fs::read(&path).with_context(|| format!("cannot read {}", path.display()))
        };
        let config: Config = serde_json::from_slice(&read("config.json")?)?;
        let mut tokenizer = Tokenizer::from_bytes(read("tokenizer.json")?).map_err(Error::msg)?;
        let truncation = TruncationParams { max_length: MAX_TOKENS, ..Default::default() };
        tokenizer.with_truncation(Some(truncation)).map_err(Error::msg)?;
        tokenizer.with_padding(Some(PaddingParams::default()));

        let weights = read("model.safetensors")?;
        let device = GPUAccelerator::global().device();
        let weights = VarBuilder::from_buffered_safetensors(weights, DTYPE, device)?;
        Ok(Self { bert: BertModel::load(weights, &config)?, tokenizer })
    }

    /// A row for each text: the sum of its tokens' vectors, which has the direction of their mean.
    pub fn embed(&self, texts: Vec<&str>) -> Result<Array2<f32>> {
        let accelerator = GPUAccelerator::global();
        let encodings = self.tokenizer.encode_batch(texts, true).map_err(Error::msg)?;
        let matrix = |row: fn(&Encoding) -> &[u32]| {
            Tensor::new(encodings.iter().map(row).collect::<Vec<_>>(), accelerator.device())
        };
        let ids = matrix(Encoding::get_ids)?;
        let mask = matrix(Encoding::get_attention_mask)?;
        let tokens = self.bert.forward(&ids, &ids.zeros_like()?, Some(&mask))?;
        let sums = tokens.broadcast_mul(&mask.to_dtype(DTYPE)?.unsqueeze(2)?)?.sum(1)?;
        Ok(accelerator.tensor_to_array2(&sums)?)
    }
}
