#include "harness/results/frequency.h"

unsigned requirement_frequency(const struct requirement *requirement)
{
	static const struct {
		const char *name;
		unsigned steps;
	} measured[] = {
#define FREQUENCY(name, steps) {name, steps},
#include "harness/results/frequencies.def"
#undef FREQUENCY
		{NULL, 0}};
	size_t i = 0;

	while (measured[i].name && strcmp(measured[i].name, requirement->name) != 0)
		i++;
	return measured[i].steps;
}
