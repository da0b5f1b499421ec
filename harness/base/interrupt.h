/* What must not outlive framecheck when a signal ends it: child processes and partial files. */
#pragma once

#include <sys/types.h>

/* Makes SIGINT, SIGTERM, SIGHUP and SIGQUIT clean up first, and ignores SIGPIPE and SIGXFSZ. */
void interrupt_install(void);

/* A negative TARGET is a process group, as for kill(). All four are thread-safe. */
void interrupt_watch_child(pid_t target);
void interrupt_forget_child(pid_t target);

/* PATH, a file or an empty folder, must stay valid until it is forgotten. */
void interrupt_watch_path(const char *path);
void interrupt_forget_path(const char *path);
