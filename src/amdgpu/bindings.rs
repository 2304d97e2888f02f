//! Bindings for a header that the host and an AMD device share.
