//! The `kernelsmith` command.

fn main() -> std::process::ExitCode {
    kernelsmith::__cli_main()
}
