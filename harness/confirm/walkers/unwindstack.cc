/* libunwindstack on its own process, on x86_64. */
#include <ucontext.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <functional>
#include <memory>
#include <string>

#include <unwindstack/Elf.h>
#include <unwindstack/RegsX86_64.h>
#include <unwindstack/Unwinder.h>

extern "C" void walk(void)
{
	unwindstack::LocalMaps maps;
	ucontext_t context;

	maps.Parse();
	getcontext(&context);
	unwindstack::Unwinder unwinder(20, &maps,
				       unwindstack::RegsX86_64::CreateFromUcontext(&context),
				       unwindstack::Memory::CreateProcessMemory(getpid()));

	unwinder.Unwind();
	for (const auto &frame : unwinder.frames())
		dprintf(STDOUT_FILENO, "0x%lx\n", (unsigned long)frame.pc + 1);
}
