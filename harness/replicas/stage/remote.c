/*
 * A stage: a program for one target, linked with libunwind. It holds a sample's memory and
 * registers, and serves them through the accessors of the remote interface.
 */
#include <libunwind.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "harness/adapters/protocol.h"
#include "harness/adapters/stopwatch.h"
#include "harness/replicas/stage/crash.h"
#include "harness/replicas/stage/words.h"
#include "stage.h"

#ifndef LIBUNWIND_NUMBERS
#define LIBUNWIND_NUMBERS \
	{                 \
		-1, -1    \
	}
#endif
#ifndef LIBUNWIND_SEARCH
#define LIBUNWIND_SEARCH UNW_OBJ(dwarf_search_unwind_table)
#endif

/* Exported for this use, but in no installed header. */
int LIBUNWIND_SEARCH(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *, int,
		     void *);

struct memory {
	struct memory *next;
	unw_word_t address;
	size_t size;
	uint8_t bytes[];
};

struct table {
	struct table *next;
	unw_dyn_info_t info;
};

static struct memory *modules, *stack;
static struct table *tables, **tables_end = &tables;
static struct {
	unw_regnum_t number;
	uint64_t value;
} registers[4 * STAGE_COLUMNS];
static size_t register_count;
static uint64_t signature_mask;
static bool found_cfi; /* in the latest search */

/* With a cache an answer would depend on the samples before it, so only the timed walk has one. */
static unw_addr_space_t judged_space, timed_space;

static unw_regnum_t number_of(uint64_t column)
{
	static const int others[][2] = {LIBUNWIND_NUMBERS};

	for (size_t i = 0; i < sizeof(others) / sizeof(*others); i++) {
		if (others[i][0] == (int)column)
			return others[i][1];
	}
	return (unw_regnum_t)column;
}

static int find_proc_info(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *info,
			  int need_unwind_info, void *arg)
{
	int result = -UNW_ENOINFO;

	for (struct table *t = tables; t && result == -UNW_ENOINFO; t = t->next) {
		if (t->info.start_ip <= pc && pc < t->info.end_ip)
			result = LIBUNWIND_SEARCH(space, pc, &t->info, info, need_unwind_info, arg);
	}
	found_cfi = result == 0;
	return result;
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters): the accessors' parameters are libunwind's choice

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *arg)
{
}

static int no_dynamic_info(unw_addr_space_t space, unw_word_t *list, void *arg)
{
	return -UNW_ENOINFO;
}

/* As in perf. */
static int no_name(unw_addr_space_t space, unw_word_t pc, char *name, size_t size,
		   unw_word_t *offset, void *arg)
{
	return -UNW_EINVAL;
}

static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
		      void *arg)
{
	const unw_word_t depth = address - stack->address;

	if (!write && depth < stack->size && stack->size - depth >= sizeof(*value)) {
		memcpy(value, stack->bytes + depth, sizeof(*value));
		return 0;
	}
	/* Even a byte is read as a whole word, which may reach past either end of its segment. */
	uint8_t word[sizeof(*value)] = {0};
	bool is_held = false;

	for (const struct memory *m = modules; m && !write; m = m->next) {
		const unw_word_t offset = address - m->address;

		if (offset < m->size && m->size - offset >= sizeof(word)) {
			memcpy(value, m->bytes + offset, sizeof(word));
			return 0;
		}
		if (address + sizeof(word) <= m->address || address >= m->address + m->size)
			continue;
		for (size_t i = 0; i < sizeof(word); i++) {
			if (offset + i < m->size) {
				word[i] = m->bytes[offset + i];
				is_held = true;
			}
		}
	}
	if (is_held)
		memcpy(value, word, sizeof(word));
	return is_held ? 0 : -UNW_EINVAL;
}

static int read_register(unw_regnum_t number, int write, uint64_t *value)
{
	for (size_t i = 0; i < register_count && !write; i++) {
		if (registers[i].number == number) {
			*value = registers[i].value;
			return 0;
		}
	}
	return write ? -UNW_EREADONLYREG : -UNW_EBADREG;
}

static int access_reg(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
		      void *arg)
{
	uint64_t wide;
	const int result = read_register(number, write, &wide);

	if (result == 0)
		*value = (unw_word_t)wide;
	return result;
}

/* CFI may keep an integer register in one of these. */
static int access_fpreg(unw_addr_space_t space, unw_regnum_t number, unw_fpreg_t *value, int write,
			void *arg)
{
	uint64_t bits;
	const int result = read_register(number, write, &bits);

	if (result == 0)
		memcpy(memset(value, 0, sizeof(*value)), &bits, sizeof(bits));
	return result;
}

#if UNW_VERSION >= UNW_VERSION_CODE(1, 8)
static unw_word_t mask_of_signatures(unw_addr_space_t space, void *arg)
{
	return (unw_word_t)signature_mask;
}
#endif
// NOLINTEND(misc-unused-parameters)

static struct memory *take_memory(struct memory *next)
{
	const uint64_t address = get(), size = get();
	struct memory *memory = malloc(sizeof(*memory) + size) ?: (abort(), NULL);

	*memory = (struct memory){next, (unw_word_t)address, size};
	if (fread(memory->bytes, 1, size, stdin) != size)
		_exit(0);
	return memory;
}

static void take_table(void)
{
	struct table *table = calloc(1, sizeof(*table)) ?: (abort(), NULL);
	unw_dyn_info_t *info = &table->info;

	info->start_ip = get();
	info->end_ip = info->start_ip + get();
	const bool is_exidx = get() == TABLE_OF_EXIDX;

	info->format = is_exidx ? UNW_INFO_FORMAT_ARM_EXIDX : UNW_INFO_FORMAT_REMOTE_TABLE;
	info->u.rti.segbase = get();
	info->u.rti.table_data = get();
	info->u.rti.table_len = get() / (is_exidx ? 1 : sizeof(unw_word_t));
	*tables_end = table;
	tables_end = &table->next;
}

static void forget(void)
{
	for (struct memory *next; modules; modules = next) {
		next = modules->next;
		free(modules);
	}
	for (struct table *next; tables; tables = next) {
		next = tables->next;
		free(tables);
	}
	tables_end = &tables;
	unw_flush_cache(timed_space, 0, 0);
}

/* The pc comes first, since a column that libunwind does not know may have its number. */
static void take_registers(void)
{
	signature_mask = get();
	const bool has_pc = get();

	registers[0].number = has_pc ? LIBUNWIND_PC : -1;
	registers[0].value = get();
	register_count = 1 + get();
	for (size_t i = 1; i < register_count; i++) {
		registers[i].number = number_of(get());
		registers[i].value = get();
	}
}

static void stop(enum stop_reason reason, int error)
{
	const char *text = error ? unw_strerror(error) : NULL;

	put_event(EVENT_STOP, reason, text ? strlen(text) + 1 : 0);
	if (text)
		fwrite(text, 1, strlen(text) + 1, stdout);
}

static void report_time(uint64_t frames)
{
	const struct stopwatch watch = stopwatch_start();
	unw_cursor_t cursor;
	unw_word_t pc;

	if (unw_init_remote(&cursor, timed_space, NULL) < 0)
		return;
	while (unw_get_reg(&cursor, UNW_REG_IP, &pc) == 0 && --frames && unw_step(&cursor) > 0)
		continue;
	put_event(EVENT_TIME, stopwatch_read(watch), 0);
}

static void walk(uint64_t frames, const uint64_t *columns, size_t count)
{
	enum frame_method method = METHOD_REGISTERS;
	unw_cursor_t cursor;
	int result = unw_init_remote(&cursor, judged_space, NULL);

	if (result < 0) {
		stop(STOP_REFUSED, result);
		return;
	}
	do {
		unw_word_t value = 0;

		unw_get_reg(&cursor, UNW_REG_IP, &value);
		put_event(EVENT_FRAME, value, method);
		for (size_t i = 0; i < count; i++) {
			if (unw_get_reg(&cursor, number_of(columns[i]), &value) == 0)
				put_event(EVENT_REGISTER, columns[i], value);
		}
		if (!--frames) {
			stop(STOP_FRAME_LIMIT, 0);
			return;
		}
		const bool is_trampoline = unw_is_signal_frame(&cursor) > 0;

		found_cfi = false;
		result = unw_step(&cursor);
		method = found_cfi ? METHOD_CFI : is_trampoline ? METHOD_KNOWN_CODE : METHOD_GUESS;
	} while (result > 0);
	stop(result ? STOP_ERROR : STOP_END_OF_STACK, result);
}

static void unwind(void)
{
	const uint64_t frames = get(), is_timed = get(), count = get();
	uint64_t columns[STAGE_COLUMNS];

	for (size_t i = 0; i < count; i++)
		columns[i] = get();
	if (is_timed)
		report_time(frames);
	walk(frames, columns, count);
	fflush(stdout);
}

static void obey(enum order order)
{
	if (order == ORDER_WRITE) {
		modules = take_memory(modules);
	} else if (order == ORDER_STACK) {
		free(stack);
		stack = take_memory(NULL);
	} else if (order == ORDER_TABLE) {
		take_table();
	} else if (order == ORDER_FORGET) {
		forget();
	} else if (order == ORDER_REGISTERS) {
		take_registers();
	} else if (order == ORDER_UNWIND) {
		unwind();
	} else {
		_exit(2); /* the adapter is of another build */
	}
}

int main(int argc, char **argv)
{
	static unw_accessors_t accessors = {
		.find_proc_info = find_proc_info,
		.put_unwind_info = put_unwind_info,
		.get_dyn_info_list_addr = no_dynamic_info,
		.access_mem = access_mem,
		.access_reg = access_reg,
		.access_fpreg = access_fpreg,
		.get_proc_name = no_name,
#if UNW_VERSION >= UNW_VERSION_CODE(1, 8)
		.ptrauth_insn_mask = mask_of_signatures,
#endif
	};

	if (argc > 1) {
		printf("%d.%d\n", UNW_VERSION_MAJOR, UNW_VERSION_MINOR);
		return 0;
	}
	crash_init(argv[0]);
	judged_space = unw_create_addr_space(&accessors, 0) ?: (abort(), NULL);
	timed_space = unw_create_addr_space(&accessors, 0) ?: (abort(), NULL);
	unw_set_caching_policy(judged_space, UNW_CACHE_NONE);
	unw_set_caching_policy(timed_space, UNW_CACHE_GLOBAL);
	for (;;)
		obey(get());
}
