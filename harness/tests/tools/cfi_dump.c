/* Prints every row of an ELF file's CFI in readelf's notation, with columns by number. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "harness/tables/table.h"

static void print_rule(const struct cfi_rule *rule)
{
	static const char *const words[] = {
		[RULE_SAME] = "s", [RULE_EXPRESSION] = "exp", [RULE_VAL_EXPRESSION] = "vexp"};

	if (rule->kind == RULE_OFFSET || rule->kind == RULE_VAL_OFFSET)
		printf(" %u=%c%+" PRId64, rule->column, rule->kind == RULE_OFFSET ? 'c' : 'v',
		       rule->offset);
	else if (rule->kind == RULE_AT_REGISTER || (rule->kind == RULE_REGISTER && rule->offset))
		printf(rule->kind == RULE_REGISTER ? " %u=r%u%+" PRId64 : " %u=(r%u%+" PRId64 ")",
		       rule->column, rule->source, rule->offset);
	else if (rule->kind == RULE_REGISTER)
		printf(" %u=r%u", rule->column, rule->source);
	else if (rule->kind != RULE_UNDEFINED)
		printf(" %u=%s", rule->column, words[rule->kind]);
}

static bool print_fde(const struct cfi_entry *fde)
{
	struct cfi_row row;

	printf("fde %zx %" PRIx64 " %" PRIx64 "\n", fde->offset, fde->start, fde->end);
	for (uint64_t address = fde->start; address < fde->end; address = row.end) {
		if (cfi_row_at(fde, address, &row) != ROW_FOUND)
			return false;
		if (row.cfa.kind == CFA_IS_EXPRESSION)
			printf("row %" PRIx64 " exp", address);
		else
			printf(row.cfa.kind == CFA_IS_AT_REGISTER ? "row %" PRIx64 " (%u%+" PRId64
								    ")"
								  : "row %" PRIx64 " %u%+" PRId64,
			       address, row.cfa.column, row.cfa.offset);
		for (unsigned i = 0; i < row.rule_count; i++)
			print_rule(&row.rules[i]);
		puts(row.omits_registers && row.return_address_signed ? " signed" : "");
	}
	return true;
}

static bool print_section(const char *name, const struct cfi_section *section)
{
	enum entry_status entry;
	struct cfi_entry fde;

	printf("section %s\n", name);
	for (size_t offset = 0; (entry = cfi_read_entry(section, &offset, &fde)) != CFI_END;) {
		if (entry == CFI_DAMAGED || (entry == CFI_ENTRY && !print_fde(&fde)))
			return false;
	}
	return true;
}

int main(int argc, char **argv)
{
	struct fc_error err = {"usage: cfi_dump FILE"};
	struct image *image =
		argc == 2 ? image_open(open(argv[1], O_RDONLY | O_CLOEXEC), -1, &err) : NULL;

	if (!image) {
		fprintf(stderr, "%s\n", err.message);
		return 2;
	}
	for (int i = 0; i < image->arch->reg_count; i++)
		printf("name %s %d\n", image->arch->regs[i].name, image->arch->regs[i].dwarf);
	for (size_t i = 0; i < image->arch->alias_count; i++)
		printf("implied %u\n", image->arch->aliases[i].to);
	for (int column = 16; image->arch->has_register_windows && column < 32; column++)
		printf("implied %d\n", column);
	bool whole = print_section(".eh_frame", &image->tables[TABLE_EH_FRAME]) &&
		     print_section(".debug_frame", &image->tables[TABLE_DEBUG_FRAME]) &&
		     print_section(".sframe", &image->tables[TABLE_SFRAME]);

	image_close(image);
	return !whole;
}
