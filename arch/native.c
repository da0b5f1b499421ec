#include "arch/native.h"

#define NATIVE(name)                          \
	extern const struct arch arch_##name; \
	extern const struct native native_##name;
#include "natives.h"
#undef NATIVE

const struct native *native_of(const struct arch *arch)
{
	static const struct native none;

#define NATIVE(name)              \
	if (arch == &arch_##name) \
		return &native_##name;
#include "natives.h"
#undef NATIVE
	return &none;
}
