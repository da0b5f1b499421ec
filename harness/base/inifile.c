#include "harness/base/inifile.h"

#include <string.h>

static void field_clear(void *data)
{
	struct ini_field *field = data;

	g_free(field->key);
	g_free(field->value);
}

static void section_destroy(void *data)
{
	struct ini_section *section = data;

	g_free(section->title);
	g_array_unref(section->fields);
	g_free(section);
}

static bool add_section(GPtrArray *sections, const char *line, unsigned number,
			struct fc_error *err)
{
	if (!g_str_has_suffix(line, "]"))
		return error_set(err, "the heading has no closing ]");
	struct ini_section *section = g_new(struct ini_section, 1);

	section->title = g_strstrip(g_strndup(line + 1, strlen(line) - 2));
	section->line = number;
	section->fields = g_array_new(FALSE, FALSE, sizeof(struct ini_field));
	g_array_set_clear_func(section->fields, field_clear);
	g_ptr_array_add(sections, section);
	return true;
}

static bool add_field(GPtrArray *sections, const char *line, unsigned number, struct fc_error *err)
{
	const char *equals = strchr(line, '=');

	if (!equals)
		return error_set(err, "expected [a heading] or key = value, found '%s'", line);
	if (!sections->len)
		return error_set(err, "a [heading] must come before the first key");
	struct ini_section *section = sections->pdata[sections->len - 1];
	struct ini_field field = {g_strstrip(g_ascii_strdown(line, equals - line)),
				  g_strstrip(g_strdup(equals + 1)), number};

	g_array_append_val(section->fields, field);
	return true;
}

/* Editors on Windows also save UTF-16 and Latin-1, and pasted text has no-break spaces. */
static char *decode(const char *bytes, size_t size)
{
	g_autofree char *converted = NULL;

	if (g_str_has_prefix(bytes, "\xff\xfe") || g_str_has_prefix(bytes, "\xfe\xff"))
		converted = g_convert(bytes, (gssize)size, "UTF-8", "UTF-16", NULL, NULL, NULL);
	else if (!memchr(bytes, 0, size))
		converted = g_utf8_validate(bytes, -1, NULL)
				    ? g_strdup(bytes)
				    : g_convert(bytes, -1, "UTF-8", "ISO-8859-1", NULL, NULL, NULL);
	if (!converted)
		return NULL;
	GString *text = g_string_new(converted);

	g_string_replace(text, "\xef\xbb\xbf", "", 0);
	g_string_replace(text, "\xc2\xa0", " ", 0);
	g_string_replace(text, "\r\n", "\n", 0);
	return g_strdelimit(g_string_free(text, FALSE), "\r", '\n');
}

char *inifile_text(const char *path, struct fc_error *err)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *bytes = NULL;
	gsize size;

	if (!g_file_get_contents(path, &bytes, &size, &error)) {
		error_format(err, "%s", error->message);
		return NULL;
	}
	char *text = decode(bytes, size);

	if (!text)
		error_format(err, "%s:1: this is not a text file; save it as UTF-8", path);
	return text;
}

GPtrArray *inifile_read(const char *path, struct fc_error *err)
{
	g_autoptr(GPtrArray) sections = g_ptr_array_new_with_free_func(section_destroy);
	g_autofree char *text = inifile_text(path, err);

	if (!text)
		return NULL;
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

	for (unsigned i = 0; lines[i]; i++) {
		g_autoptr(GString) line = g_string_new(g_strstrip(lines[i]));
		unsigned number = i + 1;

		if (!line->len || line->str[0] == '#')
			continue;
		while (g_str_has_suffix(line->str, "\\") && lines[i + 1]) {
			g_string_truncate(line, line->len - 1);
			g_string_append(line, g_strstrip(lines[++i]));
		}
		if (!(line->str[0] == '[' ? add_section : add_field)(sections, line->str, number,
								     err)) {
			error_add_context(err, "%s:%u", path, number);
			return NULL;
		}
		((struct ini_section *)sections->pdata[sections->len - 1])->last_line = i + 1;
	}
	return g_steal_pointer(&sections);
}
