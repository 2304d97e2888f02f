//! What only the shared cache needs: PUT, and a token.

use std::fs::File;
use std::io;
use std::path::Path;

use ureq::SendBody;
use ureq::http::{HeaderValue, Method, header};

use super::client::{Client, Failure, discard};

/// What a PUT sends. A redirect has it sent again.
#[derive(Clone, Copy)]
pub(crate) enum Upload<'a> {
    Bytes(&'a [u8]),
    File(&'a Path),
}

impl Upload<'_> {
    pub fn size(self) -> io::Result<u64> {
        match self {
            Self::Bytes(bytes) => Ok(bytes.len() as u64),
            Self::File(path) => Ok(path.metadata()?.len()),
        }
    }
}

impl Client {
    /// Has a bearer token sent to the base's own server, or says why it cannot be.
    pub fn set_token(&mut self, token: &str) -> Result<(), &'static str> {
        if !self.base.is_https() && !self.base.is_loopback() {
            return Err("plain HTTP would show it to the network: use an `https` URL");
        }
        let mut value = HeaderValue::from_str(&format!("Bearer {}", token.trim()))
            .map_err(|_| "it holds a line break or another control character")?;
        value.set_sensitive(true);
        self.authorization = Some(value);
        Ok(())
    }

    pub fn put(&self, name: &str, upload: Upload<'_>) -> Result<(), Failure> {
        let size = upload.size()?;
        // The other redirects would turn a PUT into a GET.
        let response = self.request(name, &[307, 308], &|agent, request| {
            let body = match upload {
                Upload::Bytes(bytes) => {
                    SendBody::from_owned_reader(io::Cursor::new(bytes.to_vec()))
                }
                Upload::File(path) => SendBody::from_owned_reader(File::open(path)?),
            };
            let request = request
                .method(Method::PUT)
                .header(header::CONTENT_TYPE, "application/octet-stream")
                .header(header::CONTENT_LENGTH, size)
                .body(body)?;
            let config = agent.configure_request(request);
            agent.run(
                config
                    .timeout_send_body(Some(self.patience.allows(size)))
                    .build(),
            )
        })?;
        discard(response);
        Ok(())
    }
}
