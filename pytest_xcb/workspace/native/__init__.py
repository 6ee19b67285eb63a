"""`workspace_native_exec`: a granted toolchain in the user's own checkout, under the OS sandbox."""
