#include "harness/base/json.h"

#include <inttypes.h>

json_t *json_hex(uint64_t value)
{
	return json_sprintf("0x%" PRIx64, value);
}

json_t *json_text(const char *text)
{
	g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;

	return valid ? json_string(valid) : json_null();
}

json_t *json_texts(const GPtrArray *texts)
{
	json_t *list = texts ? json_array() : NULL;

	for (guint i = 0; texts && i < texts->len; i++)
		json_array_append_new(list, json_text(texts->pdata[i]));
	return list;
}

const char *json_member_text(const json_t *object, const char *name)
{
	return json_string_value(json_object_get(object, name)) ?: "";
}

json_t *json_count(uint64_t count)
{
	return json_integer((json_int_t)count);
}

static void print(FILE *out, json_t *value, size_t flags)
{
	json_dumpf(value, out, flags);
	fputc('\n', out);
	json_decref(value);
}

void json_print_line(FILE *out, json_t *value)
{
	print(out, value, JSON_COMPACT);
}

void json_print_document(FILE *out, json_t *value)
{
	print(out, value, JSON_INDENT(1));
}

bool json_has_text(const json_t *list, const char *text)
{
	for (size_t i = 0; text && i < json_array_size(list); i++) {
		if (g_strcmp0(json_string_value(json_array_get(list, i)), text) == 0)
			return true;
	}
	return false;
}
