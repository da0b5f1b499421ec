#include "harness/audit/report.h"

char *audit_source_line(const struct function *function, uint64_t address)
{
	const struct module *module = function->code->module;
	g_autofree char *line = module ? module_source_line(module, address) : NULL;
	g_autofree char *folder = g_get_current_dir();
	const size_t length = strlen(folder);

	return line && g_str_has_prefix(line, folder) && line[length] == '/'
		       ? g_strdup(line + length + 1)
		       : g_steal_pointer(&line);
}

bool audit_lists_as_unseen(const struct audit *audit, const struct function *function)
{
	return function->selected && !function->is_section && function->state != RUN_WHOLLY &&
	       (function->required || audit_has_scope(audit));
}
