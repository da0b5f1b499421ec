#include "harness/unwind/process.h"

#include <stdlib.h>

struct fc_process {
	struct unwind_mapping *mappings;
};

struct fc_process *fc_process_create(void)
{
	return calloc(1, sizeof(struct fc_process));
}

void fc_process_destroy(struct fc_process *process)
{
	if (process)
		fc_process_unmap(process, 0, UINT64_MAX);
	free(process);
}

bool fc_process_map(struct fc_process *process, uint64_t start, uint64_t end, uint64_t offset,
		    const char *path, const char *debug_path)
{
	struct unwind_mapping *mapping = calloc(1, sizeof(*mapping));

	fc_process_unmap(process, start, end);
	if (!mapping)
		return false;
	if (!unwind_module_init(&mapping->module, path, debug_path) ||
	    !image_bias(mapping->module.image, start, end, offset, &mapping->bias)) {
		unwind_module_deinit(&mapping->module);
		free(mapping);
		return false;
	}
	mapping->start = start;
	mapping->end = end;
	mapping->next = process->mappings;
	process->mappings = mapping;
	return true;
}

void fc_process_unmap(struct fc_process *process, uint64_t start, uint64_t end)
{
	for (struct unwind_mapping **link = &process->mappings; *link;) {
		struct unwind_mapping *mapping = *link;

		if (mapping->start < end && start < mapping->end) {
			*link = mapping->next;
			unwind_module_deinit(&mapping->module);
			free(mapping);
		} else {
			link = &mapping->next;
		}
	}
}

struct unwind_mapping *process_find_mapping(struct fc_process *process, uint64_t address)
{
	struct unwind_mapping *mapping = process->mappings;

	while (mapping && (address < mapping->start || address >= mapping->end))
		mapping = mapping->next;
	return mapping;
}
