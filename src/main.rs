fn main() -> std::process::ExitCode {
    crdsmith::run_cli()
}
