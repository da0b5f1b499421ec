#pragma once

/* Calls HANDLER, whose return address is then the same each time. */
void trampoline(void (*handler)(void));
