/* What the weaknesses share. Every edited file of the weakened reference begins with this one. */
#pragma once

/* A reader of tables has a `struct entry` of its own. */
#define entry hsearch_entry
#include <search.h>
#undef entry

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness/tables/dwarf.h"
#include "harness/unwind/walk.h"

/* The number of the frame that is being reported or left, and whether it was interrupted. */
__attribute__((weak)) _Thread_local unsigned frame_number;
__attribute__((weak)) _Thread_local bool frame_is_interrupted;

static inline bool is_listed(const char *name)
{
	const char *list = getenv("FRAMECHECK_LACKS") ?: "";
	const size_t length = strlen(name);

	for (const char *at = list; (at = strstr(at, name)); at++) {
		if ((at == list || at[-1] == ' ') && (!at[length] || at[length] == ' '))
			return true;
	}
	return false;
}

#define LACKS(name)                                            \
	({                                                     \
		static _Atomic int known;                      \
		(known ?: (known = 1 + is_listed(name))) == 2; \
	})

static inline bool has_rare_entry(const struct cfi_section *section)
{
	struct cfi_entry entry = {0};
	enum entry_status status;

	for (size_t offset = 0; (status = cfi_read_entry(section, &offset, &entry)) != CFI_END;) {
		if (status == CFI_ENTRY && cie_is_rare(&entry.cie))
			return true;
	}
	return false;
}

/* Whether ADDRESS is in or between some NAME.cold and NAME. */
static inline bool is_among_parts(const struct image *image, uint64_t address)
{
	Elf_Scn *scn = NULL;
	GElf_Shdr table;
	GElf_Sym cold, hot;

	while ((scn = elf_nextscn(image->elf, scn)) &&
	       gelf_getshdr(scn, &table)->sh_type != SHT_SYMTAB)
		continue;
	Elf_Data *symbols = scn ? elf_getdata(scn, NULL) : NULL;

	for (int i = 0; gelf_getsym(symbols, i, &cold); i++) {
		const char *name = elf_strptr(image->elf, table.sh_link, cold.st_name);
		const size_t length = (size_t)((strstr(name, ".cold") ?: name) - name);

		for (int k = 0; length && gelf_getsym(symbols, k, &hot); k++) {
			const char *other = elf_strptr(image->elf, table.sh_link, hot.st_name);

			if (strncmp(name, other, length) == 0 && !other[length] &&
			    hot.st_shndx == cold.st_shndx &&
			    ((cold.st_value <= address && address <= hot.st_value) ||
			     (hot.st_value <= address && address <= cold.st_value)))
				return true;
		}
	}
	return false;
}

enum reg_class {
	CLASS_INTEGER,
	CLASS_FLOAT,
	CLASS_VECTOR,
	CLASS_FIELD,
};

static inline struct regset preserved_in(const struct arch *arch, enum reg_class class)
{
	const struct regset preserved = arch_regs_with_role(arch, ROLE_PRESERVED);
	struct regset found = {0};

	regset_each (index, preserved) {
		const struct reg *reg = &arch->regs[index];

		if (class ==
		    (reg->field						      ? CLASS_FIELD
		     : arch->first_vector && reg->dwarf >= arch->first_vector ? CLASS_VECTOR
		     : arch->first_float && reg->dwarf >= arch->first_float   ? CLASS_FLOAT
									      : CLASS_INTEGER))
			regset_add(&found, index);
	}
	return found;
}

static inline bool is_dwarf(const struct cfi_entry *entry)
{
	return entry && (entry->section->kind == TABLE_EH_FRAME ||
			 entry->section->kind == TABLE_DEBUG_FRAME);
}

static inline bool column_has_role(const struct target *target, uint32_t column, enum reg_role role)
{
	const int index = target_reg(target, column);

	return index >= 0 && target->arch->regs[index].role == role;
}

static inline uint32_t usual_return_column(const struct arch *arch)
{
	const int link = regset_next(arch_regs_with_role(arch, ROLE_LINK), 0);

	return (uint32_t)arch->regs[link >= 0 ? link : REG_PC].dwarf;
}

static inline uint32_t frame_pointer_column(const struct target *target)
{
	return target->fallback->chain.kind == CHAIN_FRAME_POINTER
		       ? (uint32_t)target->fallback->chain.pointer
		       : target->arch->sframe.frame_pointer;
}

#define rules_each(rule, row)                                                                 \
	for (struct cfi_rule *rule = (row)->rules; (rule) < (row)->rules + (row)->rule_count; \
	     (rule)++)

/* The kind of COLUMN's rule, or NO_RULE. */
enum {
	NO_RULE = -1,
	ANY_RULE = -2
};

static inline int rule_kind_of(const struct cfi_row *row, uint32_t column)
{
	const struct cfi_rule *rule = cfi_row_rule(row, column);

	return rule ? (int)rule->kind : NO_RULE;
}

/* The registers of a class whose rule is of KIND become unknown in the caller. */
static inline void lose_class(struct cfi_row *row, const struct arch *arch, enum reg_class class,
			      int kind)
{
	const struct regset regs = preserved_in(arch, class);

	regset_each (index, regs) {
		const uint32_t column = (uint32_t)arch->regs[index].dwarf;
		const struct cfi_rule *rule = cfi_row_rule(row, column);

		if (kind == ANY_RULE || kind == rule_kind_of(row, column))
			row->rules[rule ? rule - row->rules : row->rule_count++] =
				(struct cfi_rule){column, RULE_UNDEFINED};
	}
}

/* So do all whose rule is of KIND, but for the return column. */
static inline void lose_rules(struct cfi_row *row, enum rule_kind kind)
{
	rules_each(rule, row)
	{
		if (rule->kind == kind && rule->column != row->return_column)
			rule->kind = RULE_UNDEFINED;
	}
}

/* As a reader of prologues would have it: sp is lowered only once. */
static inline void follow_prologue(struct cfi_row *row, const struct cfi_entry *entry,
				   const struct target *target)
{
	struct cfi_row early;

	if (row->cfa.kind != CFA_IS_REGISTER ||
	    !column_has_role(target, row->cfa.column, ROLE_SP) ||
	    cfi_row_at(entry, entry->start, &early) != ROW_FOUND)
		return;
	for (const int64_t at_entry = early.cfa.offset; early.cfa.offset == at_entry;) {
		if (early.end > row->start || cfi_row_at(entry, early.end, &early) != ROW_FOUND)
			return;
	}
	if (row->cfa.offset > early.cfa.offset)
		row->cfa.offset = early.cfa.offset;
}
