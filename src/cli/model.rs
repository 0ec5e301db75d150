//! `heldout model`: the only command that downloads anything.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};

use crate::github::http;
use crate::leaks::model::{self, FILES, File, REPOSITORY, REVISION};
use crate::repo::write;
use crate::report::inert;

/// A download that gets nothing for this long has failed.
const STALLED: Duration = Duration::from_secs(30);

/// Returns what to tell the user.
pub(super) fn download() -> Result<String> {
    let folder = model::folder()?;
    let place = inert(&folder.to_string_lossy());
    let missing = Vec::from_iter(FILES.iter().filter(|file| file.read(&folder).is_err()));
    if missing.is_empty() {
        return Ok(format!("The model is already in {place}\n"));
    }
    let endpoint = std::env::var("HF_ENDPOINT").ok().filter(|it| !it.is_empty());
    let endpoint = endpoint.as_deref().unwrap_or("https://huggingface.co").trim_end_matches('/');
    let style = ProgressStyle::with_template(
        "Downloading {wide_bar} {decimal_bytes} of {decimal_total_bytes}",
    )?;
    let progress = ProgressBar::new(missing.iter().map(|file| file.bytes).sum()).with_style(style);

    // Nothing is written until all is here and checked.
    let (runtime, client) = http(|client| client.connect_timeout(STALLED).read_timeout(STALLED))?;
    let fetched = missing.iter().map(|file| {
        let url = format!("{endpoint}/{REPOSITORY}/resolve/{REVISION}/{}", file.name);
        runtime.block_on(fetch(&client, &url, file, &progress)).with_context(|| {
            format!(
                "could not download `{}`, so nothing was saved. Try again, or name a mirror in \
                 `HF_ENDPOINT` or a proxy in `HTTPS_PROXY`. The cause",
                file.name
            )
        })
    });
    let fetched = fetched.collect::<Result<Vec<_>>>();
    progress.finish_and_clear();
    for (file, bytes) in missing.iter().zip(fetched?) {
        write::atomically(&folder.join(file.name), &bytes)?;
    }
    Ok(format!("The model is now in {place}\n"))
}

async fn fetch(
    client: &reqwest::Client,
    url: &str,
    file: &File,
    progress: &ProgressBar,
) -> Result<Vec<u8>> {
    // An address may hold a password.
    let hidden = reqwest::Error::without_url;
    let response = client.get(url).send().await.and_then(reqwest::Response::error_for_status);
    let (mut response, mut bytes) = (response.map_err(hidden)?, Vec::new());
    while let Some(chunk) = response.chunk().await.map_err(hidden)? {
        progress.inc(chunk.len() as u64);
        bytes.extend_from_slice(&chunk);
        if bytes.len() as u64 > file.bytes {
            bail!("it is larger than the model's file");
        }
    }
    ensure!(file.matches(&bytes), "it does not match its checksum");
    Ok(bytes)
}
