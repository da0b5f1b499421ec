/*
 * The QEMU plugin: feeds the tracer whole blocks, and steps only through those in which a sample is
 * due. It runs inside the guest's process and sends its records to `framecheck record`.
 */
#include <pthread.h>
#include <unistd.h>

#include "generators/recorder/engines/channel.h"
#include "generators/recorder/engines/plugin/qemu_api.h"
#include "generators/recorder/engines/plugin/qemu_private.h"
#include "generators/recorder/engines/plugin/qemu_public.h"
#include "generators/recorder/truth/syscalls.h"

QEMU_PLUGIN_EXPORT int qemu_plugin_version = 1;

struct vcpu {
	struct guest *guest;
	struct traced_thread *thread;
	unsigned index;
	unsigned steps_left;
	bool follows_instructions; /* of the current block; only with the public interface */
	struct syscall syscall;
};

static struct channel *channel;
static const struct machine *machine;
static struct tracer *tracer;
static uint64_t guest_base;
static bool has_public_registers, in_forked_child;
static _Thread_local struct vcpu vcpu __attribute__((tls_model("initial-exec")));

/* QEMU reads the version after loading us, and no one number suits both 7.2 and 9.0. */
__attribute__((constructor)) static void choose_interface(void)
{
	has_public_registers = qemu_public_available();
	qemu_plugin_version = has_public_registers ? 2 : 1;
}

static _Noreturn void refuse(const struct fc_error *err)
{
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
	vcpu.thread = traced_thread_create(tracer, vcpu.guest);
}

/* True if BLOCK has to be stepped. */
static inline bool enter(unsigned index, struct block *block)
{
	if (in_forked_child)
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

/* With the public interface, each instruction has a callback as well, which mostly does nothing. */
static void on_public_block(unsigned index, void *block)
{
	vcpu.follows_instructions = enter(index, block);
}

static void on_public_instruction(unsigned index, void *block)
{
	if (vcpu.follows_instructions)
		enter(index, block);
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
	tracer =
		tracer_create(machine, (struct host_view){getpid(), guest_base}, &channel->settings,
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

static void on_translation(UNUSED qemu_plugin_id_t id, struct qemu_plugin_tb *tb)
{
	const size_t count = qemu_plugin_tb_n_insns(tb);

	if (in_forked_child || !count)
		return;
	if (!tracer)
		start_tracing(qemu_plugin_tb_get_insn(tb, 0));
	g_autofree uint64_t *pcs = g_new(uint64_t, count);

	for (size_t i = 0; i < count; i++)
		pcs[i] = qemu_plugin_insn_vaddr(qemu_plugin_tb_get_insn(tb, i));
	uint64_t end =
		pcs[count - 1] + qemu_plugin_insn_size(qemu_plugin_tb_get_insn(tb, count - 1));

	qemu_plugin_register_vcpu_tb_exec_cb(
		tb, has_public_registers ? on_public_block : on_block, QEMU_PLUGIN_CB_R_REGS,
		tracer_block(tracer, pcs, (unsigned)count, read_code, &end));
	for (size_t i = 0; has_public_registers && count > 1 && i < count; i++)
		qemu_plugin_register_vcpu_insn_exec_cb(
			qemu_plugin_tb_get_insn(tb, i), on_public_instruction,
			QEMU_PLUGIN_CB_R_REGS, tracer_block(tracer, pcs + i, 1, read_code, &end));
}

static void on_syscall(UNUSED qemu_plugin_id_t id, UNUSED unsigned index, int64_t number,
		       uint64_t a1, uint64_t a2, uint64_t a3, UNUSED uint64_t a4,
		       UNUSED uint64_t a5, UNUSED uint64_t a6, UNUSED uint64_t a7,
		       UNUSED uint64_t a8)
{
	const uint64_t mask = arch_word_mask(machine->arch);

	vcpu.syscall = (struct syscall){number, {a1 & mask, a2 & mask, a3 & mask}};
	if (vcpu.thread && !in_forked_child)
		syscall_begin(vcpu.thread, &vcpu.syscall);
}

static void on_syscall_return(UNUSED qemu_plugin_id_t id, UNUSED unsigned index,
			      UNUSED int64_t number, int64_t result)
{
	if (vcpu.thread && !in_forked_child)
		syscall_end(vcpu.thread, &vcpu.syscall,
			    (uint64_t)result & arch_word_mask(machine->arch));
}

static void on_thread_exit(UNUSED qemu_plugin_id_t id, unsigned index)
{
	if (in_forked_child || !vcpu.thread || index != vcpu.index)
		return;
	stop_stepping();
	g_clear_pointer(&vcpu.thread, traced_thread_destroy);
	(has_public_registers ? qemu_public_guest_destroy : qemu_guest_destroy)(vcpu.guest);
}

static void on_fork_in_parent(void)
{
	if (!in_forked_child)
		channel->counts.forks++;
}

/* The child shares the channel, and must leave it alone. */
static void on_fork_in_child(void)
{
	in_forked_child = true;
	stop_stepping();
}

#ifdef COVERAGE
/* QEMU leaves through _exit(), which writes no counts. */
void __gcov_dump(void);

static void on_qemu_exit(UNUSED qemu_plugin_id_t id, UNUSED void *data)
{
	__gcov_dump();
}
#endif

int qemu_plugin_install(qemu_plugin_id_t id, UNUSED const void *info, UNUSED int argc,
			UNUSED char **argv)
{
	channel = channel_map(CHANNEL_FD);
	const struct arch *arch = channel ? arch_by_name(channel->arch) : NULL;

	if (!arch)
		return -1;
	close(CHANNEL_FD);
	machine = machine_of(arch);
	pthread_atfork(NULL, on_fork_in_parent, on_fork_in_child);
	qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
	qemu_plugin_register_vcpu_syscall_cb(id, on_syscall);
	qemu_plugin_register_vcpu_syscall_ret_cb(id, on_syscall_return);
	qemu_plugin_register_vcpu_exit_cb(id, on_thread_exit);
#ifdef COVERAGE
	qemu_plugin_register_atexit_cb(id, on_qemu_exit, NULL);
#endif
	channel->state = PLUGIN_LOADED;
	return 0;
}
