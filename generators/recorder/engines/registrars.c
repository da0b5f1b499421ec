#include "generators/recorder/engines/registrars.h"

#include <glib.h>

#include "harness/modules/debugfile.h"
#include "harness/modules/elf_symbols.h"

/* LLVM's libunwind has libgcc's names too. There the first takes one FDE, and most do nothing. */
static const struct {
	const char *name;
	enum registrar_kind kind, in_llvm;
} known[] = {
	{"__register_frame", REGISTRAR_ADD, REGISTRAR_ADD_FDE},
	{"__register_frame_info", REGISTRAR_ADD, REGISTRAR_NONE},
	{"__register_frame_info_bases", REGISTRAR_ADD, REGISTRAR_NONE},
	{"__register_frame_table", REGISTRAR_ADD_LIST, REGISTRAR_NONE},
	{"__register_frame_info_table", REGISTRAR_ADD_LIST, REGISTRAR_NONE},
	{"__register_frame_info_table_bases", REGISTRAR_ADD_LIST, REGISTRAR_NONE},
	{"__deregister_frame", REGISTRAR_REMOVE, REGISTRAR_REMOVE},
	{"__deregister_frame_info", REGISTRAR_REMOVE, REGISTRAR_NONE},
	{"__deregister_frame_info_bases", REGISTRAR_REMOVE, REGISTRAR_NONE},
	{"__unw_add_dynamic_fde", REGISTRAR_ADD_FDE, REGISTRAR_ADD_FDE},
	{"__unw_add_dynamic_eh_frame_section", REGISTRAR_ADD, REGISTRAR_ADD},
	{"__unw_remove_dynamic_fde", REGISTRAR_REMOVE, REGISTRAR_REMOVE},
	{"__unw_remove_dynamic_eh_frame_section", REGISTRAR_REMOVE, REGISTRAR_REMOVE},
	{"__jit_debug_register_code", REGISTRAR_GDB, REGISTRAR_GDB},
};

static void add(struct placement *placed, struct registrar registrar)
{
	for (unsigned i = 0; i < placed->registrar_count; i++) {
		if (placed->registrars[i].pc == registrar.pc)
			return;
	}
	if (registrar.pc >= placed->start && registrar.pc < placed->end &&
	    placed->registrar_count < MAX_REGISTRARS)
		placed->registrars[placed->registrar_count++] = registrar;
}

/* Under PowerPC's ELFv1, a function's symbol is that of its descriptor. */
static uint64_t entry_of(Elf *elf, const struct arch *arch, const GElf_Sym *sym)
{
	Elf_Scn *descriptors = elf_section_named(elf, ".opd");
	const Elf_Data *data = elf_rawdata(descriptors, NULL);
	GElf_Shdr header;

	if (!data || sym->st_shndx != elf_ndxscn(descriptors) ||
	    !gelf_getshdr(descriptors, &header))
		return sym->st_value & ~(uint64_t)arch->mode_bits;
	struct cursor c = cursor_over(data->d_buf, data->d_size, arch->big_endian);

	cursor_bytes(&c, sym->st_value - header.sh_addr);
	return cursor_uint(&c, arch->word_size);
}

void registrars_find(Elf *elf, const struct arch *arch, uint64_t bias, struct placement *placed)
{
	uint64_t descriptor = 0;
	const bool is_llvm = elf_has_symbol(elf, "__unw_add_dynamic_fde", true) ||
			     elf_has_symbol(elf, "unw_init_local", true);
	GElf_Ehdr file;
	GElf_Shdr header;
	GElf_Sym sym;

	for (Elf_Scn *scn = NULL; gelf_getehdr(elf, &file) && (scn = elf_nextscn(elf, scn));) {
		if (!gelf_getshdr(scn, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		Elf_Data *symbols = elf_getdata(scn, NULL);

		for (int i = 0; gelf_getsym(symbols, i, &sym); i++) {
			const char *name = elf_strptr(elf, header.sh_link, sym.st_name);

			if (!name || !g_str_has_prefix(name, "__") || sym.st_shndx == SHN_UNDEF)
				continue;
			if (strcmp(name, "__jit_debug_descriptor") == 0)
				descriptor = bias + sym.st_value;
			for (size_t k = 0; k < G_N_ELEMENTS(known); k++) {
				const enum registrar_kind kind =
					is_llvm ? known[k].in_llvm : known[k].kind;

				if (kind == REGISTRAR_NONE || strcmp(name, known[k].name) != 0)
					continue;
				struct registrar registrar = {.pc = bias +
								    entry_of(elf, arch, &sym),
							      .kind = kind,
							      .elf_flags = file.e_flags};

				add(placed, registrar);
				/* Under ELFv2, calls from the same module skip the first
				 * instructions. */
				if (file.e_machine == EM_PPC64)
					registrar.pc += PPC64_LOCAL_ENTRY_OFFSET(sym.st_other);
				add(placed, registrar);
			}
		}
	}
	for (unsigned i = 0; i < placed->registrar_count; i++)
		placed->registrars[i].descriptor = descriptor;
}
