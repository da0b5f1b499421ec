#include "harness/cli/check_session.h"
#include "harness/maintainer/checklist.h"
#include "harness/maintainer/port_entries.h"

enum {
	MAX_JOBS = 256,
	MAX_TIMEOUT = 100000
};

struct port {
	struct check_session session;
	const char *build, *target;
	const struct arch *arch;
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct port *port = state->input;

	if (key == 'l')
		port->build = arg;
	else if (key == 'e')
		port->session.expect_folder = arg;
	else if (key == 'j')
		port->session.run.jobs = (unsigned)option_number(state, "-j", arg, 1, MAX_JOBS);
	else if (key == 't')
		port->session.arguments.replay.timeout =
			(double)option_number(state, "--timeout", arg, 1, MAX_TIMEOUT);
	else if (key == 'p')
		g_array_append_vals(
			port->session.arguments.replay.pc_numbers,
			&(struct pc_number){.number = (int)option_number(state, "--pc-number", arg,
									 0, INT32_MAX)},
			1);
	else if (key == ARGP_KEY_ARG && !port->target)
		port->target = arg;
	else if (key != ARGP_KEY_END)
		return ARGP_ERR_UNKNOWN;
	else if (!port->target || !(port->arch = arch_by_name(port->target)))
		usage_error(state, "name one target; 'framecheck doctor' lists them");
	return 0;
}

static bool open_session(struct port *port, const char *folder, struct fc_error *err)
{
	struct replay_arguments *arguments = &port->session.arguments;

	for (int entry = 0; entry < LIBDW_ENTRIES; entry++)
		g_ptr_array_add(arguments->unwinders, (char *)libdw_unwinder(entry, port->build));
	for (guint i = 0; i < arguments->replay.pc_numbers->len; i++)
		g_array_index(arguments->replay.pc_numbers, struct pc_number, i).arch = port->arch;
	g_ptr_array_add(arguments->paths, (char *)corpus_path(folder));
	arguments->layouts = 1U << LAYOUT_FULL;
	return check_session_open(&port->session, false, err);
}

static enum exit_status run(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{"libdw", 'l', "BUILD", 0,
		 "What follows elfutils@ in an unwinder's name: src, a version or a prefix "
		 "(default: src)",
		 0},
		{"expect", 'e', "DIR", 0, "The known bugs (default: corpus/expectations)", 0},
		{"pc-number", 'p', "N", 0,
		 "The pc's number in regs_mapping, if the port has its own", 0},
		{"jobs", 'j', "N", 0,
		 "Judge N blocks of samples at once (default: one for each processor)", 0},
		{"timeout", 't', "SECONDS", 0,
		 "How long one answer may take before it is a hang (default: 10)", 0},
		{0}};
	static const struct argp argp = {options, parse, "TARGET",
					 "Print the checklist for a port of libdw's sample entry "
					 "points to TARGET. It passes "
					 "only when a profiler could use the port."
					 "\vExample:\n  framecheck port --libdw 0.196 s390x"};
	struct port port = {.build = "src"};
	struct fc_error err;

	check_session_init(&port.session);
	port.session.expect_folder = "corpus/expectations";
	argp_parse(&argp, argc, argv, 0, NULL, &port);
	g_autofree char *folder = g_strconcat("corpus/", port.arch->name, NULL);
	bool is_whole = false;
	const bool printed =
		open_session(&port, folder, &err) &&
		checklist_print(&port.session.run, port.arch, invoked_as, &is_whole, &err);

	check_session_deinit(&port.session);
	return !printed ? command_fail(&err) : is_whole ? EXIT_CLEAN : EXIT_FINDINGS;
}

const struct command command_port = {
	"port", "print the checklist for a port of libdw's sample entry points", 57, run};
