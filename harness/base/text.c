#include "harness/base/text.h"

#include <string.h>

bool text_to_number(const char *text, uint64_t max, uint64_t *number)
{
	bool hex = g_ascii_strncasecmp(text, "0x", 2) == 0;
	guint64 value;

	if (!g_ascii_string_to_unsigned(hex ? text + 2 : text, hex ? 16 : 10, 0, max, &value, NULL))
		return false;
	*number = value;
	return true;
}

char *text_printable(const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);
	GString *out = g_string_new(NULL);

	for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
		gunichar c = g_utf8_get_char(at);

		if (g_unichar_iscntrl(c))
			g_string_append_printf(out, "\\x%02x", c);
		else
			g_string_append_unichar(out, c);
	}
	return g_string_free(out, FALSE);
}

void text_append_word(GString *command, const char *word)
{
	static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "@%+=:,./_-";
	g_autofree char *printable = text_printable(word);

	if (command->len)
		g_string_append_c(command, ' ');
	if (*word && !word[strspn(word, plain)]) {
		g_string_append(command, word);
	} else if (strcmp(printable, word) == 0) {
		g_autofree char *quoted = g_shell_quote(word);

		g_string_append(command, quoted);
	} else {
		g_string_append(command, "$'");
		for (const char *at = word; *at; at++) {
			if (strchr(plain, *at))
				g_string_append_c(command, *at);
			else
				g_string_append_printf(command, "\\%03o", (unsigned char)*at);
		}
		g_string_append_c(command, '\'');
	}
}

char **text_split_list(const char *text)
{
	char **words = g_strsplit_set(text, " \t,", -1);
	size_t kept = 0;

	for (size_t i = 0; words[i]; i++) {
		if (*words[i])
			words[kept++] = words[i];
		else
			g_free(words[i]);
	}
	words[kept] = NULL;
	return words;
}

int text_find_name(const char *const *names, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++) {
		if (names[i] && g_ascii_strcasecmp(names[i], name) == 0)
			return (int)i;
	}
	return -1;
}

char *text_join_names(const char *const *names, size_t count)
{
	GString *list = g_string_new(NULL);

	for (size_t i = 0; i < count; i++)
		g_string_append_printf(list, "%s%s", list->len && names[i] ? ", " : "",
				       names[i] ?: "");
	return g_string_free(list, FALSE);
}
