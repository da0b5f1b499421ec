#include "generators/recorder/engines/description.h"

enum {
	MAX_INCLUDE_DEPTH = 4 /* QEMU's go one deep */
};

struct described {
	char *name;
	int number;
	size_t size;
};

struct description {
	struct stub *stub;
	GArray *regs; /* of struct described */
	int next_number;
	unsigned depth;
};

static void read_document(struct description *description, const char *name);

static const char *attribute(const char **names, const char **values, const char *name)
{
	for (; *names; names++, values++) {
		if (strcmp(*names, name) == 0)
			return *values;
	}
	return NULL;
}

static void start_element(UNUSED GMarkupParseContext *context, const char *element,
			  const char **names, const char **values, void *data,
			  UNUSED GError **error)
{
	struct description *description = data;
	const char *href = attribute(names, values, "href"),
		   *name = attribute(names, values, "name");
	const char *bits = attribute(names, values, "bitsize");
	const char *number = attribute(names, values, "regnum");

	if (strcmp(element, "xi:include") == 0 && href)
		read_document(description, href);
	if (strcmp(element, "reg") != 0 || !name || !bits)
		return;
	if (number)
		description->next_number = (int)g_ascii_strtoll(number, NULL, 0);
	const struct described reg = {.name = g_strdup(name),
				      .number = description->next_number++,
				      .size = g_ascii_strtoull(bits, NULL, 0) / 8};

	g_array_append_val(description->regs, reg);
}

static bool has_size(struct stub *stub, int number, size_t size)
{
	return strlen(stub_request(stub, "p%x", number)) == 2 * size;
}

/*
 * QEMU 11.1 serves Power's vector registers at one less than their described numbers. Such a slip
 * shows where a feature, the registers from FIRST on, changes size.
 */
static void correct_numbers(struct description *description, guint first)
{
	struct described *regs = (void *)description->regs->data;
	guint edge = first;

	while (edge + 1 < description->regs->len && regs[edge].size == regs[edge + 1].size)
		edge++;
	if (edge + 1 >= description->regs->len ||
	    has_size(description->stub, regs[edge].number, regs[edge].size) ||
	    !has_size(description->stub, regs[edge].number - 1, regs[edge].size))
		return;
	for (guint i = first; i < description->regs->len; i++)
		regs[i].number--;
}

static void read_document(struct description *description, const char *name)
{
	static const GMarkupParser parser = {.start_element = start_element};
	g_autoptr(GMarkupParseContext) context =
		g_markup_parse_context_new(&parser, 0, description, NULL);
	struct buffer text = {0};
	const guint first = description->regs->len;

	if (description->depth++ < MAX_INCLUDE_DEPTH &&
	    stub_read_object(description->stub, "features", name, &text) && text.size)
		g_markup_parse_context_parse(context, (const char *)text.bytes, (gssize)text.size,
					     NULL);
	if (--description->depth)
		correct_numbers(description, first);
	buffer_deinit(&text);
}

static struct stub_place described_place(const GArray *regs, const struct machine *machine,
					 int index)
{
	const struct described *all = (const void *)regs->data;

	for (guint i = 0; i < regs->len; i++) {
		if (!machine_reg_is_named(machine, index, all[i].name))
			continue;
		struct stub_place place = {.number = all[i].number, .size = all[i].size};

		/* A `g` reply holds the registers in the order of their numbers, with no gaps. */
		for (guint j = 0; j < regs->len; j++)
			place.g_offset += all[j].number < place.number ? all[j].size : 0;
		return place;
	}
	return (struct stub_place){.number = NO_STUB_NUMBER};
}

static struct stub_place fixed_place(const struct machine *machine, int index)
{
	const struct reg_bank *bank = machine_bank(machine, index);
	const int position = machine->arch->regs[index].dwarf - bank->dwarf;

	if (bank->set)
		return (struct stub_place){.number = NO_STUB_NUMBER};
	return (struct stub_place){.number = bank->stub_number + position,
				   .g_offset =
					   (size_t)bank->g_offset + (size_t)position * bank->g_size,
				   .size = bank->g_size};
}

static void described_clear(void *reg)
{
	g_free(((struct described *)reg)->name);
}

void description_read(struct stub *stub, const struct machine *machine, struct stub_place *places)
{
	g_autoptr(GArray) regs = g_array_new(FALSE, FALSE, sizeof(struct described));

	g_array_set_clear_func(regs, described_clear);
	read_document(&(struct description){.stub = stub, .regs = regs}, "target.xml");
	for (int index = 0; index < machine->arch->reg_count; index++)
		places[index] = regs->len ? described_place(regs, machine, index)
					  : fixed_place(machine, index);
}
