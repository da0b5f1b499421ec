#include "harness/audit/endings.h"

#include <inttypes.h>

#include "harness/audit/caveats.h"
#include "harness/report/disassembly.h"

/* What compilers and people write to stop a program, as objdump prints it. */
static bool is_meant_to_trap(const char *text)
{
	static const char *const traps[] = {
		"ud0*",		 "ud1*",       "ud2*",	       "udf*",
		"unimp*",	 "c.unimp*",   "illegal*",     "illtrap*",
		"hlt*",		 ".long 0x0",  ".long 0x000*", ".word 0x0000*",
		".short 0x000*", ".2byte 0x0", ".4byte 0x0",   "..."};

	for (size_t i = 0; i < ARRAY_LEN(traps); i++) {
		if (g_pattern_match_simple(traps[i], text))
			return true;
	}
	return false;
}

/* Whether TEXT ends in the address of an instruction that ran. x86's data comes after a "# ". */
static bool has_jumped(const struct code *code, const char *text)
{
	g_auto(GStrv) parts =
		g_regex_split_simple("(?<!#)[ ,](?:0x)?([[:xdigit:]]+)(?: <|$| +//)", text, 0, 0);
	const uint64_t target = parts[0] && parts[1] ? g_ascii_strtoull(parts[1], NULL, 16) : 0;

	return target && g_hash_table_contains(code->instructions, &target);
}

/*
 * An instruction is sampled when it first runs, so an illegal one is its thread's last sample, and
 * the one after it has never run. Returns its text, "" if it has no file, or NULL if it is not one.
 */
static char *describe_if_illegal(const struct instruction *place)
{
	const struct code *code = place->function->code;
	const struct insn insn = instruction_classify(place);
	uint64_t next = 0;

	if (insn.kind != INSN_PLAIN)
		return NULL;
	if (code->module)
		module_wake(code->module);
	g_autofree char *text =
		code->module ? disassembly_line(code->module, place->address, &next) : NULL;

	if (text && (g_hash_table_contains(code->instructions, &next) || has_jumped(code, text)))
		return NULL;
	return text ? g_steal_pointer(&text) : g_strdup("");
}

static int compare_trails(const void *left, const void *right)
{
	const struct trail *a = left, *b = right;

	return (a->number < b->number) - (a->number > b->number);
}

/* TRAILS has the latest first. False if the program itself has raised the signal. */
static bool note_lacked_instruction(struct audit *audit, const GList *trails, const char *death)
{
	enum {
		MOST_THREADS = 64 /* each costs a run of objdump */
	};

	for (int i = 0; trails && i < MOST_THREADS; trails = trails->next) {
		const struct instruction *place = ((const struct trail *)trails->data)->place;

		if (!place || instruction_classify(place).kind == INSN_SYSCALL)
			continue;
		g_autofree char *text = describe_if_illegal(place);

		i++;
		if (!text)
			continue;
		if (is_meant_to_trap(text))
			return false;
		caveat_add(audit, CAVEAT_LACKED_INSTRUCTION,
			   "%s at %s+0x%" PRIx64
			   " in %s, since the emulator lacks that instruction%s%s%s; "
			   "use --engine native on a machine that has it, or choose another --cpu",
			   death, place->function->name, place->address - place->function->start,
			   place->function->code->name, *text ? " (" : "", text, *text ? ")" : "");
		return true;
	}
	return false;
}

/* A handler returns to a trampoline, whose sp is that of a call. */
static bool is_in_misaligned_handler(const struct arch *arch, const struct trail *trail)
{
	for (const struct true_frame *frame = trail->caller; arch->call_alignment && frame;
	     frame = frame->caller) {
		if (frame->caller && frame->caller->interrupted && !frame->interrupted &&
		    frame->regs.value[REG_SP] % arch->call_alignment)
			return true;
	}
	return false;
}

static void note_death(struct inspection *in, const struct summary *summary, const char *who,
		       const char *ending)
{
	g_autoptr(GList) trails = g_list_sort(g_hash_table_get_values(in->threads), compare_trails);
	g_autofree char *death = g_strjoin(" ", who, ending, NULL);
	const bool is_emulated = summary_property(summary, "qemu");
	bool is_misaligned = false;

	if (is_emulated && g_str_has_suffix(ending, "SIGILL")) {
		if (in->has_every_instruction && note_lacked_instruction(in->audit, trails, death))
			return;
		if (!in->has_every_instruction) {
			caveat_add(
				in->audit, CAVEAT_LACKED_INSTRUCTION,
				"%s, perhaps since the emulator lacks an instruction; use --every "
				"new to see which, or --engine native",
				death);
			return;
		}
	}
	for (const GList *link = trails; is_emulated && link; link = link->next)
		is_misaligned |= g_str_has_suffix(ending, "SIGSEGV") &&
				 is_in_misaligned_handler(summary->arch, link->data);
	caveat_add(in->audit, CAVEAT_DEATH, "%s%s", death,
		   is_misaligned
			   ? ", in a signal handler that this QEMU entered with sp misaligned, "
			     "as 7.2 does; use --engine native, or a later QEMU"
			   : "");
}

void endings_conclude(struct inspection *in, const struct summary *summary)
{
	const char *program = summary_property(summary, "program") ?: "the guest";
	const char *text = summary_property(summary, "ending");

	if (text && strstr(text, "was killed by"))
		note_death(in, summary, program, text);
	else if (text && strcmp(text, "exited with status 0") != 0)
		caveat_add(in->audit, CAVEAT_ENDING, "%s %s", program, text);
	g_autofree char *child = g_strconcat("a child process of ", program, NULL);

	for (guint at = 0; (text = summary_next_property(summary, "child_ending", &at));)
		note_death(in, summary, child, text);
}
