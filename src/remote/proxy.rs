//! Which proxy a request goes through, by the rules of Cargo and curl.

use std::net::IpAddr;

use super::url::Url;
use crate::env::{BuildEnv, CargoConfig};

/// None of the variables is watched: they cannot change a result, and may hold a password.
pub(super) struct Proxies {
    for_http: Option<String>,
    for_https: Option<String>,
    /// The hosts of `no_proxy`.
    exceptions: String,
}

impl Proxies {
    pub fn read(env: &BuildEnv, cargo: &CargoConfig<'_>) -> Self {
        let variable = |name: &str| {
            let value = env
                .cargo_var(name)
                .or(env.cargo_var(&name.to_uppercase()))?;
            Some(value.trim().to_owned())
        };
        let of_cargo = cargo.get("http.proxy");
        let for_scheme = |name: &str| match of_cargo.as_deref() {
            // This is how Cargo is told to use none.
            Some("") => None,
            Some(proxy) => Some(proxy.to_owned()),
            None => variable(name).or(variable("all_proxy")),
        };
        Self {
            for_http: for_scheme("http_proxy"),
            for_https: for_scheme("https_proxy"),
            exceptions: variable("no_proxy").unwrap_or_default().to_lowercase(),
        }
    }

    pub fn for_url(&self, url: &Url) -> Option<&str> {
        // A proxy's loopback is another machine's, and it would see a token that is sent in the clear.
        if url.is_loopback() {
            return None;
        }
        let mut exceptions = self.exceptions.split([',', ' ']);
        if exceptions.any(|exception| covers(exception, url)) {
            return None;
        }
        if url.is_https() {
            self.for_https.as_deref()
        } else {
            self.for_http.as_deref()
        }
    }
}

/// An exception is `*`, a domain with or without a port, an address or a range of addresses.
fn covers(exception: &str, url: &Url) -> bool {
    let host = url.host();
    if exception == "*" {
        return true;
    }
    if let Some((network, bits)) = exception.split_once('/') {
        return is_in_network(&host, network, bits).unwrap_or(false);
    }
    let port = format!(":{}", url.port());
    let domain = exception.strip_suffix(&port).unwrap_or(exception);
    let domain = domain.trim_matches(['*', '.', '[', ']']);
    !domain.is_empty() && (host == domain || host.ends_with(&format!(".{domain}")))
}

fn is_in_network(host: &str, network: &str, bits: &str) -> Option<bool> {
    let common_bits = match (host.parse().ok()?, network.parse().ok()?) {
        (IpAddr::V4(a), IpAddr::V4(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
        (IpAddr::V6(a), IpAddr::V6(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
        _ => return None,
    };
    Some(common_bits >= bits.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn proxy(variables: &[(&str, &str)], url: &str) -> Option<String> {
        let env = BuildEnv::new(variables.iter().copied(), None).unwrap();
        let proxies = Proxies::read(&env, &CargoConfig::find(&env));
        proxies.for_url(&Url::base(url).unwrap()).map(Into::into)
    }

    #[test]
    fn cargos_proxy_comes_first_then_the_schemes_and_then_the_general_one() {
        let variables = [
            ("ALL_PROXY", "all"),
            ("https_proxy", "secure"),
            ("CARGO_HTTP_PROXY", "cargo"),
        ];
        assert_eq!(proxy(&variables, "https://h").unwrap(), "cargo");
        assert_eq!(proxy(&variables[..2], "https://h").unwrap(), "secure");
        assert_eq!(proxy(&variables[..2], "http://h").unwrap(), "all");
    }

    #[test]
    fn exceptions_are_domains_and_ranges() {
        let variables = [
            ("all_proxy", "all"),
            ("NO_PROXY", ".A.example, b:81,192.0.2.0/25,,"),
        ];
        for host in [
            "a.example",
            "x.a.example:1",
            "b:81",
            "192.0.2.9",
            "localhost",
        ] {
            assert_eq!(proxy(&variables, &format!("http://{host}")), None, "{host}");
        }
        for host in ["xa.example", "b", "192.0.2.200", "c."] {
            let proxy = proxy(&variables, &format!("http://{host}"));
            assert!(proxy.is_some(), "{host}");
        }
    }
}
