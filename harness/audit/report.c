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
	return function->selected && !function->is_gap && function->state != RUN_WHOLLY &&
	       (function->required || audit_has_scope(audit));
}

const char *audit_runtime_of(const struct code *code)
{
	const struct runtime *runtime = NULL;

	for (guint i = 0; !runtime && i < code->functions->len; i++)
		runtime = ((const struct function *)code->functions->pdata[i])->runtime;
	return runtime ? runtime->name : NULL;
}

const char *audit_table_of(const struct audit_finding *finding)
{
	const struct module *module = finding->function->code->module;
	const struct cfi_entry *entry =
		module ? module_find_entry(module, finding->range.first) : NULL;

	return finding->fault.table ?: entry ? table_formats[entry->section->kind]->name : NULL;
}
