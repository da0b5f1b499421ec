#include "harness/replicas/replica.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/wait.h>

#include "harness/adapters/sample_regs.h"
#include "harness/base/interrupt.h"
#include "harness/base/io.h"
#include "harness/subject/layout.h"

static GHashTable *spaces; /* by pid */
static struct saved_modules saved;

/* It is the caller's until it is put back, so that a change need not copy it. */
static struct space *take_space(uint32_t pid)
{
	void *space = NULL;

	spaces = spaces ?: g_hash_table_new(NULL, NULL);
	g_hash_table_steal_extended(spaces, GUINT_TO_POINTER(pid), NULL, &space);
	return space ?: space_create();
}

static void change_space(uint32_t pid, uint64_t start, uint64_t end, const struct mapping *added)
{
	struct space *space = take_space(pid);

	space_update(&space, start, end, added);
	g_hash_table_insert(spaces, GUINT_TO_POINTER(pid), space);
}

/* A file with several segments of code is one module. This takes MODULE's reference, and gives one.
 */
static struct module *same_module(uint32_t pid, struct module *module)
{
	const struct space *space =
		spaces ? g_hash_table_lookup(spaces, GUINT_TO_POINTER(pid)) : NULL;

	for (size_t i = 0; module && space && i < space->count; i++) {
		struct module *known = space->mappings[i].module;

		if (known && strcmp(known->name, module->name) == 0 &&
		    known->image->size == module->image->size &&
		    memcmp(known->image->bytes, module->image->bytes, known->image->size) == 0) {
			module_unref(module);
			return module_ref(known);
		}
	}
	return module;
}

/* A file that cannot be used leaves bare code. */
void replica_map(const struct map_message *map)
{
	AUTO_CLOSE int fd = open(map->path, O_RDONLY | O_CLOEXEC);
	AUTO_CLOSE int debug_fd = open(map->debug_path, O_RDONLY | O_CLOEXEC);
	g_autoptr(GRefString) name = g_ref_string_new(map->name);
	g_autoptr(GBytes) code = map->code_size ? g_bytes_new(map->code, map->code_size) : NULL;
	struct fc_error ignored;
	struct module *module = same_module(
		map->pid, fd < 0 ? NULL : module_create(map->name, fd, debug_fd, &ignored));
	struct mapping mapping = {.start = map->start,
				  .end = map->end,
				  .offset = map->offset,
				  .name = name,
				  .code = code};

	if (module && image_bias(module->image, map->start, map->end, map->offset, &mapping.bias)) {
		module_wake(module); /* so that it may give up its descriptors */
		mapping.module = module;
	}
	if (map->start < map->end)
		change_space(map->pid, map->start, map->end, &mapping);
	module_unref(module);
}

void replica_unmap(uint32_t pid, uint64_t start, uint64_t end)
{
	change_space(pid, start, end, NULL);
}

static int remove_entry(const char *path, UNUSED const struct stat *info, UNUSED int kind,
			UNUSED struct FTW *place)
{
	return remove(path);
}

static void remove_folder(void)
{
	enum {
		DEPTH = 4
	};

	if (!saved.folder)
		return;
	nftw(saved.folder, remove_entry, DEPTH, FTW_DEPTH | FTW_PHYS);
	interrupt_forget_folder(saved.folder);
	saved_modules_deinit(&saved);
	saved.folder = NULL;
}

void replica_exit(uint32_t pid)
{
	space_unref(take_space(pid));
	remove_folder();
}

struct sample *replica_sample(const struct sample_message *message, const struct arch *arch)
{
	struct sample draft = {.tid = message->tid - REPLAY_PID + 1,
			       .space = take_space(message->pid),
			       .sampled.interrupted = true};

	g_hash_table_insert(spaces, GUINT_TO_POINTER(message->pid), draft.space);
	sample_regs(message, arch, &draft.sampled.regs);
	__attribute__((cleanup(buffer_deinit))) struct buffer stack = {0};

	buffer_put(&stack, message->red_zone, message->red_zone_size);
	buffer_put(&stack, message->stack, message->stack_size);
	draft.segments[0] = (struct segment){.address = draft.sampled.regs.value[REG_SP] -
							message->red_zone_size,
					     .size = stack.size,
					     .bytes = stack.bytes};
	draft.segment_count = stack.size > 0;
	return sample_create(&draft);
}

struct saved_modules *replica_folder(struct fc_error *err)
{
	g_autoptr(GError) error = NULL;
	g_autofree char *folder = saved.folder ? NULL : g_dir_make_tmp("framecheck-XXXXXX", &error);

	if (folder) {
		saved_modules_init(&saved, folder);
		interrupt_watch_folder(saved.folder);
	}
	if (error)
		error_format(err, "%s; set TMPDIR", error->message);
	return error ? NULL : &saved;
}

int replica_serve(struct kit_adapter adapter)
{
	adapter.map = replica_map;
	adapter.unmap = replica_unmap;
	adapter.exit = replica_exit;
	interrupt_install_in_adapter();
	const int status = kit_serve(&adapter);

	remove_folder();
	return status;
}

void replica_unable(struct kit_reply *reply, const struct fc_error *err)
{
	static struct fc_error kept;

	kept = *err;
	kit_stop(reply, STOP_UNABLE, kept.message);
}

void replica_follow(int status)
{
	remove_folder();
	if (WIFSIGNALED(status)) {
		signal(WTERMSIG(status), SIG_DFL);
		raise(WTERMSIG(status));
	}
	exit(WEXITSTATUS(status) ?: 2);
}
