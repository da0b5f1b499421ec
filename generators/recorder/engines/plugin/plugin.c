/*
 * The QEMU plugin: feeds the tracer whole blocks, and steps only through those in which a sample is
 * due. It runs inside the guest's process and sends its records to `framecheck record`.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "generators/recorder/engines/channel.h"
#include "generators/recorder/engines/plugin/qemu_api.h"
#include "generators/recorder/engines/plugin/qemu_private.h"
#include "generators/recorder/engines/plugin/qemu_public.h"
#include "generators/recorder/engines/plugin/tree.h"
#include "generators/recorder/engines/qemu.h"
#include "generators/recorder/truth/syscalls.h"
#include "generators/recorder/truth/vdso.h"

QEMU_PLUGIN_EXPORT int qemu_plugin_version = 1;

struct vcpu {
	struct guest *guest;
	struct traced_thread *thread;
	unsigned index;
	unsigned steps_left;
	bool follows_instructions; /* of the current block; only with the public interface */
	struct syscall syscall;
	bool clones_to_new_stack; /* of that call */
};

static struct channel *channel;
static const struct machine *machine;
static struct tracer *tracer;
static uint64_t guest_base;
static bool has_public_registers, follows_exec, only_probing;
static bool in_missed_child; /* it has no channel, and runs unrecorded */
static _Thread_local struct vcpu vcpu __attribute__((tls_model("initial-exec")));

/* QEMU reads the version after loading us, and no one number suits all its releases. */
__attribute__((constructor)) static void choose_interface(void)
{
	const char *chosen = getenv(PLUGIN_API_VARIABLE);

	has_public_registers = qemu_public_available();
	if (chosen)
		qemu_plugin_version = (int)strtol(chosen, NULL, 10);
}

static _Noreturn void refuse(const struct fc_error *err)
{
	if (only_probing)
		fprintf(stderr, "%s\n", err->message);
	g_strlcpy(channel->refusal, err->message, sizeof(channel->refusal));
	channel->state = PLUGIN_REFUSED;
	_exit(1);
}

static void start_thread(unsigned index)
{
	struct fc_error err;

	vcpu.index = index;
	vcpu.guest = has_public_registers ? qemu_public_guest_create(machine, guest_base, &err)
					  : qemu_guest_create();
	if (!vcpu.guest)
		refuse(&err);
	if (only_probing)
		_exit(dprintf(STDOUT_FILENO, PROBE_PASSED) < 0);
	vcpu.thread = traced_thread_create(tracer, vcpu.guest);
	const char *vdso_path = getenv(VDSO_FILE_VARIABLE);

	if (vcpu.thread->shadow.tid == 1 && vdso_path)
		vdso_announce(&vcpu.thread->shadow, vdso_path);
}

/* True if BLOCK has to be stepped. */
static inline bool enter(unsigned index, struct block *block)
{
	if (in_missed_child)
		return false;
	if (!vcpu.thread)
		start_thread(index);
	const enum block_order order = traced_thread_enter(vcpu.thread, block);

	if (order == BLOCK_STOP)
		_exit(0);
	return order == BLOCK_STEP;
}

static void stop_stepping(void)
{
	if (vcpu.steps_left)
		qemu_end_stepping();
	vcpu.steps_left = 0;
}

/* QEMU 7.2's registers are exact only at a block's start, so it is run again in blocks of one. */
static void on_block(unsigned index, void *data)
{
	struct block *block = data;

	if (enter(index, block)) {
		if (!vcpu.steps_left)
			qemu_begin_stepping();
		vcpu.steps_left = block->count;
		qemu_restart_block(__builtin_return_address(0));
	}
	if (vcpu.steps_left > 1)
		vcpu.steps_left--;
	else
		stop_stepping();
}

static void forget_registers(uint64_t written)
{
	if (has_public_registers && vcpu.thread)
		qemu_public_forget(vcpu.guest, written);
}

/* With the public interface, each instruction has a callback as well, which mostly does nothing. */
static void on_public_block(unsigned index, void *data)
{
	const struct block *block = data;

	/* The delivery of a signal sets registers too. */
	if (block->sites[0]->is_handler)
		forget_registers(WRITES_ANY);
	vcpu.follows_instructions = enter(index, data);
	forget_registers(block->may_write);
}

static void on_public_instruction(unsigned index, void *block)
{
	if (!vcpu.follows_instructions)
		return;
	enter(index, block);
	forget_registers(((struct block *)block)->may_write);
}

/* The CPU does not exist yet when the plugin is installed. */
static void start_tracing(const struct qemu_plugin_insn *first)
{
	struct fc_error err;

	if (!has_public_registers && !qemu_probe(machine, &err))
		refuse(&err);
	if (!has_public_registers && channel->settings.every == 1)
		qemu_begin_stepping();
	guest_base = has_public_registers ? qemu_public_guest_base(first) : qemu_guest_base();
	const struct host_view host = {.pid = getpid(),
				       .guest_base = guest_base,
				       .ask = channel_ask,
				       .ask_context = channel};

	if (follows_exec)
		tree_after_exec(channel);
	tracer = tracer_create(machine, host, &channel->settings,
			       encoder_create(channel_write, channel), &channel->counts);
	channel->state = PLUGIN_RUNNING;
}

/* CONTEXT is the end of the block. What lies past it may be unmapped, unless it shares its page. */
static void read_code(void *context, uint64_t pc, uint8_t *code)
{
	const uint64_t last_byte = (*(const uint64_t *)context - 1) | (GUEST_PAGE_SIZE - 1);

	memset(code, 0, MAX_INSN_SIZE);
	memcpy(code, (const void *)(uintptr_t)(guest_base + pc),
	       MIN(last_byte - pc + 1, MAX_INSN_SIZE));
}

static void on_translation(struct qemu_plugin_tb *tb)
{
	const size_t count = qemu_plugin_tb_n_insns(tb);

	if (in_missed_child || !count)
		return;
	if (!tracer)
		start_tracing(qemu_plugin_tb_get_insn(tb, 0));
	g_autofree uint64_t *pcs = g_new(uint64_t, count);

	for (size_t i = 0; i < count; i++)
		pcs[i] = qemu_plugin_insn_vaddr(qemu_plugin_tb_get_insn(tb, i));
	const size_t last_size = qemu_plugin_insn_size(qemu_plugin_tb_get_insn(tb, count - 1));
	/* QEMU 7.2 gives loongarch's instructions no size. */
	uint64_t end = pcs[count - 1] + MAX(last_size, 1);

	struct block *block = tracer_block(tracer, pcs, (unsigned)count, read_code, &end);

	qemu_plugin_register_vcpu_tb_exec_cb(tb, has_public_registers ? on_public_block : on_block,
					     QEMU_PLUGIN_CB_R_REGS, block);
	for (size_t i = 0; has_public_registers && i < count; i++) {
		struct block *single = tracer_block(tracer, pcs + i, 1, read_code, &end);
		uint8_t code[MAX_INSN_SIZE];

		/* Code that is rewritten in place may keep its block, so the sets only grow. */
		read_code(&end, pcs[i], code);
		single->may_write |= machine->may_write ? machine->may_write(code) : 0;
		block->may_write |= single->may_write;
		if (count > 1)
			qemu_plugin_register_vcpu_insn_exec_cb(qemu_plugin_tb_get_insn(tb, i),
							       on_public_instruction,
							       QEMU_PLUGIN_CB_R_REGS, single);
	}
}

static void on_syscall(UNUSED unsigned index, int64_t number, uint64_t a1, uint64_t a2, uint64_t a3)
{
	const uint64_t mask = arch_word_mask(machine->arch);

	vcpu.syscall = (struct syscall){number, {a1 & mask, a2 & mask, a3 & mask}};
	if (!vcpu.thread || in_missed_child)
		return;
	const uint64_t stack = vcpu.syscall.arguments[!machine->syscalls.clone_flags_second];

	vcpu.clones_to_new_stack = syscall_is(&vcpu.syscall, machine->syscalls.clone) && stack &&
				   stack != shadow_reg(&vcpu.thread->shadow, REG_SP);
	syscall_begin(vcpu.thread, &vcpu.syscall);
	if (syscall_is(&vcpu.syscall, machine->syscalls.execve))
		tree_exec(channel, vcpu.thread, &vcpu.syscall);
	forget_registers(WRITES_ANY);
}

static void on_syscall_return(UNUSED unsigned index, UNUSED int64_t number, int64_t result)
{
	if (!vcpu.thread || in_missed_child)
		return;
	syscall_end(vcpu.thread, &vcpu.syscall, (uint64_t)result & arch_word_mask(machine->arch));
	if (syscall_is(&vcpu.syscall, machine->syscalls.wait4) && result > 0)
		tree_after_wait(channel, vcpu.thread, vcpu.syscall.arguments[1]);
}

static void on_thread_exit(unsigned index)
{
	if (in_missed_child || !vcpu.thread || index != vcpu.index)
		return;
	stop_stepping();
	g_clear_pointer(&vcpu.thread, traced_thread_destroy);
	(has_public_registers ? qemu_public_guest_destroy : qemu_guest_destroy)(vcpu.guest);
}

static void on_fork(void)
{
	if (vcpu.thread && !in_missed_child)
		tree_before_fork(channel, tracer);
}

static void on_fork_in_parent(void)
{
	if (vcpu.thread && !in_missed_child)
		tree_after_fork_in_parent(channel, tracer);
}

static void on_fork_in_child(void)
{
	in_missed_child =
		in_missed_child || !vcpu.thread || !tree_after_fork_in_child(channel, vcpu.thread);
	if (in_missed_child)
		stop_stepping();
	/* As posix_spawn's child does, it starts with no frames, like a new thread. */
	else if (vcpu.clones_to_new_stack)
		on_thread_exit(vcpu.index);
}

/* Before version 7 of the interface, these four callbacks began with the plugin's id. */
static void old_on_translation(UNUSED qemu_plugin_id_t id, struct qemu_plugin_tb *tb)
{
	on_translation(tb);
}

static void old_on_syscall(UNUSED qemu_plugin_id_t id, unsigned index, int64_t number, uint64_t a1,
			   uint64_t a2, uint64_t a3)
{
	on_syscall(index, number, a1, a2, a3);
}

static void old_on_syscall_return(UNUSED qemu_plugin_id_t id, unsigned index, int64_t number,
				  int64_t result)
{
	on_syscall_return(index, number, result);
}

static void old_on_thread_exit(UNUSED qemu_plugin_id_t id, unsigned index)
{
	on_thread_exit(index);
}

#define CALLBACK(name)                                             \
	(qemu_plugin_version >= 7 ? (qemu_plugin_callback *)(name) \
				  : (qemu_plugin_callback *)old_##name)

#ifdef COVERAGE
/* QEMU leaves through _exit(), which writes no counts. */
void __gcov_dump(void);
#endif

/* The argument probe=ARCH stands in for the channel, and ends QEMU before the guest has run. */
static void open_channel(int argc, char **argv)
{
	only_probing = argc == 1 && g_str_has_prefix(argv[0], "probe=");
	follows_exec = argc == 1 && g_str_has_prefix(argv[0], "fd=");
	const int fd = follows_exec ? (int)strtol(argv[0] + strlen("fd="), NULL, 10) : CHANNEL_FD;

	if (only_probing) {
		static struct channel unread;

		channel = &unread;
		channel->abandoned = true;
		g_strlcpy(channel->arch, argv[0] + strlen("probe="), sizeof(channel->arch));
	} else if ((channel = channel_map(fd))) {
		close(fd);
	}
}

int qemu_plugin_install(qemu_plugin_id_t id, UNUSED const void *info, int argc, char **argv)
{
	open_channel(argc, argv);
	const struct arch *arch = channel ? arch_by_name(channel->arch) : NULL;

	if (!arch)
		return -1;
	machine = machine_of(arch);
	pthread_atfork(on_fork, on_fork_in_parent, on_fork_in_child);
	qemu_plugin_register_vcpu_tb_trans_cb(id, CALLBACK(on_translation), NULL);
	qemu_plugin_register_vcpu_syscall_cb(id, CALLBACK(on_syscall), NULL);
	qemu_plugin_register_vcpu_syscall_ret_cb(id, CALLBACK(on_syscall_return), NULL);
	qemu_plugin_register_vcpu_exit_cb(id, CALLBACK(on_thread_exit), NULL);
#ifdef COVERAGE
	qemu_plugin_register_atexit_cb(id, __gcov_dump, NULL);
#endif
	channel->state = PLUGIN_LOADED;
	return 0;
}
