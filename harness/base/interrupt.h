/* What must not outlive framecheck when a signal ends it: child processes and partial files. */
#pragma once

#include <sys/types.h>

/* Makes SIGINT, SIGTERM, SIGHUP and SIGQUIT clean up first, and ignores SIGPIPE and SIGXFSZ. */
void interrupt_install(void);

/* The same, and also when framecheck dies, however it does. */
void interrupt_install_in_adapter(void);

/*
 * Kills a child, but does not reap it. A negative TARGET is a process group, as for kill(): that
 * gets SIGTERM first, and its leader a moment to clean up.
 */
void interrupt_end_child(pid_t target);

/* All that follow are thread-safe. */
void interrupt_watch_child(pid_t target);
void interrupt_forget_child(pid_t target);

/* PATH, a file or an empty folder, must stay valid until it is forgotten. */
void interrupt_watch_path(const char *path);
void interrupt_forget_path(const char *path);

/* The same for a temporary folder, with all that is in it. */
void interrupt_watch_folder(const char *folder);
void interrupt_forget_folder(const char *folder);
