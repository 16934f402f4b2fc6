# Sends a signal at a chosen system call.
debian strace
