//! The addresses of servers and of their files.

use std::fmt;
use std::net::IpAddr;

use ureq::http::Uri;

use crate::{Error, Result};

/// An `http` or `https` URL with a host, and with no user or password.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Url(Uri);

impl Url {
    /// A URL below which files lie. The error does not repeat the text, which may hold a secret.
    pub fn base(text: &str) -> Result<Self> {
        let text = text.trim().trim_end_matches('/');
        match Self::parse(text) {
            Some(url) if !text.contains(['?', '#']) => Ok(url),
            _ => Err(Error::input("this is not a URL that can be used").help(
                "write it as in `https://example.com/dir`, with no user, password, query or blank",
            )),
        }
    }

    fn parse(text: &str) -> Option<Self> {
        let uri: Uri = text.parse().ok()?;
        let authority = uri.authority()?;
        let has_bad_port = authority.as_str() != authority.host() && authority.port().is_none();
        if authority.as_str().contains('@') || authority.host().is_empty() || has_bad_port {
            return None;
        }
        match uri.scheme_str()? {
            "http" | "https" => Some(Self(uri)),
            _ => None,
        }
    }

    /// The file of this name, directly below a base.
    pub fn file(&self, name: &str) -> Self {
        let mut text = self.to_string() + "/";
        for byte in name.bytes() {
            if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
                text.push(byte.into());
            } else {
                text += &format!("%{byte:02X}");
            }
        }
        // Only a name of tens of kilobytes fails, and the base is no such file.
        Self::parse(&text).unwrap_or_else(|| self.clone())
    }

    /// Where a redirect's `Location` leads.
    pub(super) fn follow(&self, location: &str) -> Option<Self> {
        let scheme = self.0.scheme_str()?;
        let origin = format!("{scheme}://{}", self.0.authority()?);
        let path = self.0.path();
        let first_part = location.split(['/', '?']).next()?;
        let text = if first_part.contains(':') {
            location.to_owned()
        } else if location.starts_with("//") {
            format!("{scheme}:{location}")
        } else if location.starts_with('/') {
            format!("{origin}{location}")
        } else if location.starts_with('?') {
            format!("{origin}{path}{location}")
        } else {
            format!("{origin}{}/{location}", path.rsplit_once('/')?.0)
        };
        Self::parse(&text)
    }

    pub(super) fn uri(&self) -> &Uri {
        &self.0
    }

    pub(super) fn is_https(&self) -> bool {
        self.0.scheme_str() == Some("https")
    }

    /// In lower case, and without the brackets of an IPv6 address.
    pub(super) fn host(&self) -> String {
        let host = self.0.host().unwrap_or_default();
        host.trim_matches(['[', ']']).to_ascii_lowercase()
    }

    pub(super) fn port(&self) -> u16 {
        let default = if self.is_https() { 443 } else { 80 };
        self.0.port_u16().unwrap_or(default)
    }

    pub(super) fn is_loopback(&self) -> bool {
        let host = self.host();
        host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    }

    pub(super) fn has_origin_of(&self, other: &Self) -> bool {
        self.is_https() == other.is_https()
            && self.host() == other.host()
            && self.port() == other.port()
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.to_string().trim_end_matches('/'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_is_plain_and_a_name_stays_below_it() {
        let base = Url::base(" https://h/a/\r\n").unwrap();
        let file = base.file("../b c?é").to_string();
        assert_eq!(file, "https://h/a/..%2Fb%20c%3F%C3%A9");
        for text in
            "h/a ftp://h http:// http://u:secret@h http://h/?secret http://h:99999".split(' ')
        {
            let error = Url::base(text).unwrap_err().to_string();
            assert!(!error.contains("secret"), "{error}");
        }
    }

    #[test]
    fn a_location_is_read_as_a_browser_reads_it() {
        let from = Url::base("https://h/a/b").unwrap();
        for (location, to, is_same_origin) in [
            ("c?u=http://x", "https://h/a/c?u=http://x", true),
            ("/c", "https://h/c", true),
            ("?c", "https://h/a/b?c", true),
            ("https://H:443/c", "https://H:443/c", true),
            ("//other/c", "https://other/c", false),
            ("https://h:444/c", "https://h:444/c", false),
            ("http://h:443/c", "http://h:443/c", false),
        ] {
            let next = from.follow(location).unwrap();
            assert_eq!(next.to_string(), to);
            assert_eq!(next.has_origin_of(&from), is_same_origin, "{location}");
        }
        assert_eq!(from.follow("file:///c"), None);
        assert_eq!(from.follow("https://h@other/c"), None);
    }

    #[test]
    fn only_this_machine_is_loopback() {
        for (host, is_loopback) in [
            ("LocalHost:1", true),
            ("127.0.0.2", true),
            ("[::1]:1", true),
            ("127.0.0.1.example", false),
            ("localhost.example", false),
            ("192.0.2.1", false),
        ] {
            let url = Url::base(&format!("http://{host}")).unwrap();
            assert_eq!(url.is_loopback(), is_loopback, "{host}");
        }
    }

    #[test]
    fn fuzzed_input_does_no_harm() {
        let from = Url::base("https://h/a/b").unwrap();
        let samples = ["https://[::1]:444/c?d=e", "//other/c", "../c/d"].map(Vec::from);
        crate::util::fuzz::text(&samples, |location| {
            let next = from.follow(location);
            next.is_some_and(|url| url.file(location).has_origin_of(&url) && !url.host().is_empty())
        });
    }
}
