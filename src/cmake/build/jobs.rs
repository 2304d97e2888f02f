//! How many jobs the build tool may run.

use std::process::Command;

use jobserver::{Client, HelperThread};

use crate::Result;
use crate::cmake::tools::Tools;
use crate::engine::schedule::jobs;
use crate::env::BuildEnv;

/// Gives a `cmake --build` Cargo's jobserver, or else a number of jobs. Keep the result until it has ended.
pub(in crate::cmake) fn limit(
    env: &BuildEnv,
    tools: &Tools,
    generator: &str,
    command: &mut Command,
) -> Result<Option<HelperThread>> {
    let limit = jobs::limit(env)?;
    let jobserver = jobs::jobserver(env);
    // The jobserver allows Cargo's number of jobs, and knows of no other limit.
    let is_cargos_limit = env.cargo_var("NUM_JOBS") == Some(&limit.to_string());
    let ninja = tools
        .ninja
        .as_ref()
        .map(|ninja| (ninja.release(), ninja.version.as_str()));
    let flags = env.cargo_var("CARGO_MAKEFLAGS").unwrap_or_default();
    let can_join = joins(std::env::consts::OS, generator, ninja, flags);
    if is_cargos_limit
        && limit > 1
        && can_join
        && let Some(client) = jobserver
    {
        client.configure_make(command);
        return Ok(None);
    }

    command.arg("--parallel").arg(limit.to_string());
    Ok(jobserver.and_then(|client| hold_tokens(client, limit)))
}

/// Takes the tokens for `jobs` as they come free, which keeps Cargo from starting as many again.
fn hold_tokens(client: &Client, jobs: usize) -> Option<HelperThread> {
    let mut held = Vec::new();
    let helper = client
        .clone()
        .into_helper_thread(move |token| held.push(token))
        .ok()?;
    // The build script already has one.
    for _ in 1..jobs {
        helper.request_token();
    }
    Some(helper)
}

/// Whether the build tool is known to work with this jobserver. One that fails to would run one job, or too many.
fn joins(system: &str, generator: &str, ninja: Option<((u32, u32), &str)>, flags: &str) -> bool {
    // A jobserver is a named semaphore or FIFO, or else a pipe whose ends are inherited.
    let is_named = system == "windows" || flags.contains("--jobserver-auth=fifo:");
    match ninja {
        Some((release, _)) if is_named => release >= (1, 13),
        // Only Kitware's build, which is the one on PyPI, takes a pipe.
        Some((release, version)) => {
            system == "linux" && release >= (1, 13) && version.contains("jobserver-pipe")
        }
        None => system == "linux" && generator == "Unix Makefiles" && !is_named,
    }
}

#[cfg(test)]
mod tests {
    use super::joins;

    #[test]
    fn the_jobserver_goes_only_to_tools_that_can_use_it() {
        let pipe = "-j --jobserver-auth=3,4";
        let fifo = "-j --jobserver-auth=fifo:/tmp/f";
        assert!(joins("linux", "Unix Makefiles", None, pipe));
        assert!(!joins("freebsd", "Unix Makefiles", None, pipe));
        assert!(!joins("macos", "Xcode", None, fifo));
        assert!(joins(
            "linux",
            "Ninja",
            Some(((1, 13), "1.13.2.git.kitware.jobserver-pipe-1")),
            pipe
        ));
        assert!(!joins("linux", "Ninja", Some(((1, 13), "1.13.2")), pipe));
        assert!(joins("linux", "Ninja", Some(((1, 13), "1.13.2")), fifo));
        assert!(!joins(
            "windows",
            "Ninja",
            Some(((1, 12), "1.12.1")),
            "--jobserver-auth=semaphore"
        ));
    }
}
