#include "arch/peers.h"

#define ARCH(name)                            \
	extern const struct arch arch_##name; \
	extern const struct peers peers_##name;
#include "arches.h"
#undef ARCH

const struct peers *peers_of(const struct arch *arch)
{
#define ARCH(name)                \
	if (arch == &arch_##name) \
		return &peers_##name;
#include "arches.h"
#undef ARCH
	return NULL;
}
