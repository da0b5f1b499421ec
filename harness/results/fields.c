#include "harness/results/fields.h"

#include "harness/base/text.h"

void field_require(struct fields *f, const char *name, bool holds)
{
	if (!holds && !f->bad)
		f->bad = name;
}

void field_derived(struct fields *f, const char *name, json_t *value)
{
	if (f->reading)
		json_decref(value);
	else
		json_object_set_new(f->object, name, value);
}

/* Takes WRITTEN. Returns the value to be read, or NULL if there is none. */
static const json_t *exchange(struct fields *f, const char *name, json_t *written)
{
	field_derived(f, name, written);
	const json_t *value = json_object_get(f->object, name);

	field_require(f, name, value || f->lenient);
	return f->reading ? value : NULL;
}

void field_optional_text(struct fields *f, const char *name, const char **text)
{
	const json_t *value = exchange(f, name, json_text(*text));
	const char *valid = json_string_value(json_object_get(f->object, name));

	if (value) {
		const char *escaped =
			valid ? json_string_value(json_object_get(f->originals, valid)) : NULL;
		g_autofree char *original = escaped ? g_strcompress(escaped) : NULL;

		field_require(f, name, valid || json_is_null(value));
		*text = g_intern_string(original ?: valid);
	} else if (valid && g_strcmp0(valid, *text) != 0) {
		g_autofree char *escaped = g_strescape(*text, NULL);

		json_object_set_new(f->originals, valid, json_string(escaped));
	}
}

void field_text(struct fields *f, const char *name, const char **text)
{
	field_optional_text(f, name, text);
	field_require(f, name, *text);
	*text = *text ?: "";
}

void field_count(struct fields *f, const char *name, uint64_t *count)
{
	const json_t *value = exchange(f, name, json_count(*count));

	field_require(f, name,
		      !value || (json_is_integer(value) && json_integer_value(value) >= 0));
	*count = value ? (uint64_t)json_integer_value(value) : *count;
}

bool field_flag(struct fields *f, const char *name, bool flag)
{
	const json_t *value = exchange(f, name, json_boolean(flag));

	field_require(f, name, !value || json_is_boolean(value));
	return value ? json_is_true(value) : flag;
}

int field_choice(struct fields *f, const char *name, int choice, const char *const *names,
		 size_t size)
{
	const char *text = f->reading ? NULL : names[choice];

	field_text(f, name, &text);
	choice = text_find_name(names, size, text);
	field_require(f, name, choice >= 0);
	return MAX(choice, 0);
}

uint64_t field_counts(struct fields *f, const char *name, uint64_t *counts,
		      const char *const *names, size_t size)
{
	exchange(f, name, json_object());
	struct fields inner = {.object = json_object_get(f->object, name), .reading = f->reading};
	uint64_t sum = 0;
	size_t found = 0;

	for (size_t i = 0; i < size; i++) {
		if (counts[i] || json_object_get(inner.object, names[i])) {
			field_count(&inner, names[i], &counts[i]);
			sum += counts[i];
			found++;
		}
	}
	field_require(f, name, !inner.bad && found == json_object_size(inner.object));
	return sum;
}

void field_arch(struct fields *f, const struct arch **arch)
{
	const char *name = *arch ? (*arch)->name : NULL;

	field_text(f, "arch", &name);
	field_require(f, "arch", arch_by_name(name));
	*arch = arch_by_name(name) ?: arches[0];
}
