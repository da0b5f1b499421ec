#include "harness/replicas/backtrace.h"

#include "harness/base/text.h"
#include "harness/export/core.h"

struct saved_modules *backtrace_prepare(const struct sample_message *message,
					const struct sample *sample, const struct arch *arch,
					struct kit_reply *reply)
{
	struct fc_error err;

	if (!core_program(sample->space)) {
		kit_stop(reply, STOP_REFUSED, "the process has no module");
		return NULL;
	}
	struct saved_modules *saved = replica_folder(&err);

	if (saved && core_export(sample, arch, message->signature_mask, saved, &err))
		return saved;
	replica_unable(reply, &err);
	return NULL;
}

static void report_registers(char *const *words, const struct arch *arch, struct kit_reply *reply)
{
	for (; *words; words++) {
		g_auto(GStrv) sides = g_strsplit(*words, "=", 2);
		uint64_t value;

		if (!sides[0] || !sides[1] || !text_to_number(sides[1], UINT64_MAX, &value))
			continue;
		const int index =
			strcmp(sides[0], "sp") == 0 ? REG_SP : arch_reg_by_name(arch, sides[0]);

		if (index > REG_PC)
			kit_register(reply, arch->regs[index].dwarf, value);
	}
}

bool backtrace_read(FILE *text, const struct arch *arch, struct kit_reply *reply)
{
	static GRegex *frame;
	static char refusal[200];
	g_autofree char *line = NULL;
	bool has_room = true;
	unsigned count = 0;

	frame = frame ?: g_regex_new("#(\\d+):?\\s+(0x[[:xdigit:]]+)(.*)", G_REGEX_RAW, 0, NULL);
	g_strlcpy(refusal, "it printed no frame", sizeof(refusal));
	kit_time_add(reply, 0); /* none of this process's time is the unwinder's */
	for (size_t room = 0; getline(&line, &room, text) > 0;) {
		g_auto(GStrv) parts = g_regex_split(frame, line, 0);

		if (g_str_has_prefix(line, "#time "))
			kit_time_add(reply, g_ascii_strtoull(strchr(line, ' '), NULL, 10));
		if (g_str_has_prefix(line, "#error "))
			g_strlcpy(refusal, g_strchomp(strchr(line, ' ') + 1), sizeof(refusal));
		if (strcmp(line, "#end\n") == 0) {
			if (!count)
				kit_stop(reply, STOP_REFUSED, refusal);
			return true;
		}
		if (g_strv_length(parts) < 4)
			continue;
		has_room &= !count || strcmp(parts[1], "0") != 0;
		if (!has_room)
			continue;
		g_auto(GStrv) words = g_strsplit_set(parts[3], " \t\r,", -1);
		const uint64_t pc = g_ascii_strtoull(parts[2], NULL, 16) & arch_word_mask(arch);

		has_room = kit_frame(reply, pc & ~(uint64_t)arch->mode_bits, METHOD_UNSTATED);
		report_registers(words, arch, reply);
		count++;
	}
	if (!count)
		kit_stop(reply, STOP_REFUSED, "it printed no line of the form '#0 0xADDRESS'");
	return false;
}
