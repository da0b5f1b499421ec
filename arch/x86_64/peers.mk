# The system's libunwind has pins for this host.
LIBUNWIND_HOSTS += x86_64
