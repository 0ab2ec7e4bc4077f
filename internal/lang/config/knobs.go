package config

import (
	"slices"
	"strings"
)

// A Type says how a knob's value is read.
type Type string

// The types. A number, a truth value or a time may be written as an expression on constants.
const (
	Text       Type = "text"
	Path       Type = "path"
	List       Type = "list"
	Integer    Type = "integer"
	Real       Type = "real"
	Boolean    Type = "boolean"
	Seconds    Type = "seconds"
	Expression Type = "expression"
)

// A Knob is a name that has a meaning or a default.
type Knob struct {
	Name    string
	Default string // unexpanded; empty for none
	Type    Type
	Help    string
}

// Knobs returns every knob, grouped by subject.
func Knobs() []Knob { return slices.Clone(knobs) }

// FindKnob returns the knob with that name, in any letter case.
func FindKnob(name string) (Knob, bool) {
	for i := range knobs {
		if len(knobs[i].Name) == len(name) && strings.EqualFold(knobs[i].Name, name) {
			return knobs[i], true
		}
	}
	return Knob{}, false
}

var knobs = []Knob{
	// Reading the configuration.
	{"LOCAL_CONFIG_DIR", "", List, "directories whose files are read after the root file"},
	{"LOCAL_CONFIG_DIR_EXCLUDE_REGEXP", `^[.#]|~$|\.(pl|py|sh|rpmsave|rpmnew|dpkg-old|dpkg-dist|cfsaved)$`, Text, "matches the files to skip in LOCAL_CONFIG_DIR"},
	{"LOCAL_CONFIG_FILE", "", List, "files read after LOCAL_CONFIG_DIR, or one command that ends in a bar"},
	{"REQUIRE_LOCAL_CONFIG_FILE", "true", Boolean, "whether a missing LOCAL_CONFIG_FILE is an error"},
	{"USER_CONFIG_FILE", "user_config", Path, "the user's own file, under ~/.condor unless absolute"},

	// Directories.
	{"LOCAL_DIR", "$(KUNTUR_STATE_DIR)", Path, "where this machine keeps its state"},
	{"LOG", "$(LOCAL_DIR)/log", Path, "the daemons' logs"},
	{"SPOOL", "$(LOCAL_DIR)/spool", Path, "the queue, the history and spooled files"},
	{"EXECUTE", "$(LOCAL_DIR)/execute", Path, "the scratch directories of running jobs"},
	{"LOCK", "$(LOCAL_DIR)/lock", Path, "lock files"},
	{"RUN", "$(LOCAL_DIR)/run", Path, "sockets and other files that last while the daemons run"},
	{"ETC", "$(LOCAL_DIR)", Path, "where a site keeps further configuration"},
	{"BIN", "$(RELEASE_DIR)/bin", Path, "the users' tools"},
	{"SBIN", "$(RELEASE_DIR)/sbin", Path, "the daemons and the administrator's tools"},
	{"LIB", "$(RELEASE_DIR)/lib", Path, "libraries"},
	{"LIBEXEC", "$(RUN)/libexec", Path, "programs for jobs and daemons; a startd keeps condor_chirp in the default one"},
	{"HISTORY", "$(SPOOL)/history", Path, "where finished jobs are also written as text, if this is set at all"},

	// The pool.
	{"DAEMON_LIST", "MASTER, COLLECTOR, NEGOTIATOR, SCHEDD, STARTD", List, "the roles of this machine; adding to it starts from MASTER"},
	{"CONDOR_HOST", "", Text, "the central manager's machine"},
	{"COLLECTOR_HOST", "$(CONDOR_HOST)", List, "the central manager, as host or host:port"},
	{"COLLECTOR_PORT", "9618", Integer, "the central manager's port"},
	{"COLLECTOR_NAME", "My Pool - $(CONDOR_HOST)", Text, "the pool's name"},
	{"CONDOR_ADMIN", "root@$(FULL_HOSTNAME)", Text, "the administrator's mail address"},
	{"UID_DOMAIN", "$(FULL_HOSTNAME)", Text, "machines with the same value have the same accounts"},
	{"FILESYSTEM_DOMAIN", "$(FULL_HOSTNAME)", Text, "machines with the same value share users' files"},
	{"TRUST_DOMAIN", "$(UID_DOMAIN)", Text, "the name under which the pool issues identities"},
	{"ON_DEMAND_IDLE_TIME", "600", Seconds, "how long a pool that a tool started stays with an empty queue"},
	{"UPDATE_INTERVAL", "300", Seconds, "how often a machine repeats its ads"},

	// Running the daemons.
	{"UPDATE_OFFSET", "0", Seconds, "how long a startd waits before its first ad"},
	{"CLASSAD_LIFETIME", "900", Seconds, "how long an ad from condor_advertise lasts, unless it has a ClassAdLifetime"},
	{"START_DAEMONS", "true", Boolean, "whether the master starts its daemons before condor_on"},
	{"SHUTDOWN_GRACEFUL_TIMEOUT", "1800", Seconds, "how long a graceful stop may take before it becomes a fast one"},
	{"MASTER_CHECK_NEW_EXEC_INTERVAL", "300", Seconds, "how often the master looks for a new binary; 0 for never"},
	{"MASTER_NEW_BINARY_DELAY", "120", Seconds, "how long a new binary must stay as it is before it is started"},
	{"MASTER_NEW_BINARY_RESTART", "GRACEFUL", Text, "how the daemons stop for it: GRACEFUL, PEACEFUL, FAST or NEVER"},
	{"MAX_FILE_DESCRIPTORS", "", Integer, "how many files each daemon may have open; also with SCHEDD_ and the like before it"},
	{"MASTER_NAME", "", Text, "the master's name, instead of user@host"},
	{"NEGOTIATOR_NAME", "", Text, "the name in the negotiator's ad"},
	{"MASTER_ATTRS", "", List, "macros that become attributes of the master's ad"},
	{"SCHEDD_ATTRS", "", List, "likewise of the schedd's, and its submitters'"},
	{"COLLECTOR_ATTRS", "", List, "likewise of the collector's"},
	{"NEGOTIATOR_ATTRS", "", List, "likewise of the negotiator's"},

	// This machine's name and address.
	{"NETWORK_HOSTNAME", "", Text, "replaces the detected FULL_HOSTNAME"},
	{"NETWORK_INTERFACE", "*", List, "the addresses or devices to use; * is a wildcard"},
	{"DEFAULT_DOMAIN_NAME", "", Text, "added to a host name that has no domain"},
	{"NO_DNS", "false", Boolean, "never ask a name server for this machine's name"},

	// Who may do what.
	{"PERSONAL_POOL", "false", Boolean, "whether daemons that root starts from a file still serve root alone"},
	{"ALLOW_READ", "*", List, "who may query"},
	{"ALLOW_WRITE", "*", List, "who may submit jobs, change their own, and invite machines for them"},
	{"ALLOW_ADMINISTRATOR", "root@$(UID_DOMAIN), condor@$(UID_DOMAIN)", List, "who may turn daemons on and off, invite and revoke any machine, and make tokens"},
	{"ALLOW_DAEMON", "*", List, "which machines, as condor@NAME, may take part"},
	{"ALLOW_ADVERTISE_STARTD", "$(ALLOW_DAEMON)", List, "which machines may run jobs"},
	{"ALLOW_ADVERTISE_SCHEDD", "$(ALLOW_DAEMON)", List, "which machines may keep a queue"},
	{"DENY_READ", "", List, "who may do nothing"},
	{"DENY_WRITE", "", List, "who may only query"},
	{"DENY_ADMINISTRATOR", "", List, "exceptions to ALLOW_ADMINISTRATOR"},
	{"DENY_DAEMON", "", List, "exceptions to ALLOW_DAEMON"},
	{"DENY_ADVERTISE_STARTD", "", List, "exceptions to ALLOW_ADVERTISE_STARTD"},
	{"DENY_ADVERTISE_SCHEDD", "", List, "exceptions to ALLOW_ADVERTISE_SCHEDD"},
	{"QUEUE_SUPER_USERS", "root, condor", List, "who may hold, release and remove anyone's jobs"},
	{"FIRST_USER_UID", "1000", Integer, "accounts with a lower id are the system's, and a shared pool runs no job as one"},
	{"FIRST_SLOT_UID", "", Integer, "the first of the user ids that slots get; by default one above 1,500,000,000"},
	{"SLOT_UID_COUNT", "1000000", Integer, "how many of those there are"},
	{"CERTIFICATE_LIFETIME", "2592000", Seconds, "how long a machine's certificate lasts; it is renewed half way"},
	{"CERTIFICATE_MAPFILE", "", Path, "maps the subjects of users' certificates to their names"},
	{"AUTH_SSL_SERVER_CAFILE", "", List, "the authorities that vouch for users' certificates"},
	{"AUTH_SSL_CLIENT_CERTFILE", "", Path, "the certificate that tools present"},
	{"AUTH_SSL_CLIENT_KEYFILE", "$(AUTH_SSL_CLIENT_CERTFILE)", Path, "its key"},
	{"AUTH_SSL_CLIENT_CAFILE", "", List, "copies of the authority.pem of pools that tools present it to"},
	{"SEC_TOKEN_DIRECTORY", "", Path, "where tools look for tokens, instead of ~/.condor/tokens.d"},

	// Submitting.
	{"DEFAULT_UNIVERSE", "", Text, "the universe of a job that names none, instead of vanilla"},
	{"JOB_DEFAULT_REQUESTCPUS", "1", Expression, "request_cpus for a job that gives none"},
	{"JOB_DEFAULT_REQUESTMEMORY", "128", Expression, "request_memory, in MiB, for a job that gives none"},
	{"JOB_DEFAULT_REQUESTDISK", "MAX({1024, (TransferInputSizeMB+1) * 1.25}) * 1024", Expression, "request_disk, in KiB, for a job that gives none"},
	{"JOB_DEFAULT_LEASE_DURATION", "2400", Seconds, "job_lease_duration for a job that gives none"},
	{"JOB_DEFAULT_NOTIFICATION", "NEVER", Text, "notification for a job that gives none"},
	{"DEFAULT_JOB_MAX_RETRIES", "2", Integer, "max_retries for a job that gives only retry_until or success_exit_code"},
	{"DEFAULT_RANK", "", Expression, "rank for a job that gives none"},
	{"APPEND_RANK", "", Expression, "added to every job's rank"},
	{"APPEND_REQUIREMENTS", "", Expression, "required by every job"},
	{"SUBMIT_ATTRS", "", List, "macros that become attributes of every job"},
	{"SUBMIT_ALLOW_GETENV", "true", Boolean, "whether a job may copy the whole environment"},
	{"SUBMIT_DEFAULT_SHOULD_TRANSFER_FILES", "", Text, "should_transfer_files for a job that gives none"},

	// The queue.
	{"SCHEDD_PORT", "0", Integer, "the schedd's port in a pool of several machines; 0 picks one, and keeps it"},
	{"SCHEDD_HOST", "", Text, "the schedd that tools use, on a machine that has none"},
	{"MAX_CONCURRENT_UPLOADS", "100", Integer, "how many transfers of input a schedd serves at once; 0 for no limit"},
	{"MAX_CONCURRENT_DOWNLOADS", "100", Integer, "likewise for output"},
	{"MAX_CONCURRENT_QUERIES", "MAX({16, 2 * $(DETECTED_CPUS_LIMIT)})", Integer, "how many queries a schedd answers at once; 0 for no limit, as for the next two"},
	{"MAX_CONCURRENT_CHANGES", "128", Integer, "how many submits, removals and the like it works on at once"},
	{"FULL_QUEUE_JOBS", "500 * $(DETECTED_MEMORY)", Integer, "how many jobs in the queue make submits wait"},
	{"CONDOR_Q_ONLY_MY_JOBS", "true", Boolean, "whether plain condor_q leaves out other users' jobs"},
	{"CONDOR_Q_DASH_BATCH_IS_DEFAULT", "true", Boolean, "whether plain condor_q prints a line for each batch"},
	{"Q_DEFAULT_PRINT_FORMAT_FILE", "", Path, "the layout of condor_q -nobatch; Q_DEFAULT_RUN_PRINT_FORMAT_FILE is that of -run, and so on"},
	{"STATUS_DEFAULT_SLOTS_PRINT_FORMAT_FILE", "", Path, "the layout of plain condor_status"},
	{"SCHEDD_NAME", "", Text, "the schedd's name, instead of user@host"},
	{"MAX_JOBS_PER_SUBMISSION", "", Integer, "the most jobs in one submit, below the limit of 10,000,000"},
	{"MAX_JOBS_RUNNING", "MIN({$(DETECTED_MEMORY), 10000})", Integer, "the most jobs that one schedd runs at once"},
	{"START_LOCAL_UNIVERSE", "TotalLocalJobsRunning < 200", Expression, "whether another local job may start"},
	{"START_SCHEDULER_UNIVERSE", "TotalSchedulerJobsRunning < 500", Expression, "whether another scheduler job may start"},
	{"LOCAL_UNIV_EXECUTE", "$(LOCAL_DIR)/local_execute", Path, "the scratch directories of local and scheduler jobs"},
	{"SYSTEM_JOB_MACHINE_ATTRS", "Cpus,SlotWeight", List, "attributes of its slot that every job records"},
	{"SYSTEM_JOB_MACHINE_ATTRS_HISTORY_LENGTH", "1", Integer, "for how many runs it keeps them"},

	// The site's policy for jobs.
	{"PERIODIC_EXPR_INTERVAL", "60", Seconds, "the least time between two looks at a policy that mentions time; 0 turns periodic policy off"},
	{"MAX_PERIODIC_EXPR_INTERVAL", "1200", Seconds, "the most time between them"},
	{"PERIODIC_EXPR_TIMESLICE", "0.01", Real, "the part of a core that they may take for one user"},
	{"SYSTEM_PERIODIC_HOLD", "", Expression, "when to hold any job; also with _NAMES, _REASON and _SUBCODE"},
	{"SYSTEM_PERIODIC_RELEASE", "", Expression, "when to release one; also with _NAMES"},
	{"SYSTEM_PERIODIC_REMOVE", "", Expression, "when to remove one; also with _NAMES and _REASON"},
	{"SYSTEM_PERIODIC_VACATE", "", Expression, "when to evict one; also with _NAMES and _REASON"},
	{"SYSTEM_ON_VACATE_COOL_DOWN", "", Expression, "the seconds that an evicted job waits before it runs again"},
	{"SYSTEM_MAX_RELEASES", "-1", Integer, "how often a job may be released"},
	{"GRACEFULLY_REMOVE_JOBS", "true", Boolean, "whether a removed job may end by itself first"},
	{"JOB_STOP_COUNT", "1", Integer, "how many runs are stopped at a time"},
	{"JOB_STOP_DELAY", "0", Seconds, "the pause after each such batch"},
	{"JOB_TRANSFORM_NAMES", "", List, "the JOB_TRANSFORM_<name> that rewrite jobs at submit, in order"},
	{"SUBMIT_REQUIREMENT_NAMES", "", List, "the SUBMIT_REQUIREMENT_<name> that jobs must meet; also with _REASON and _IS_WARNING"},
	{"IMMUTABLE_JOB_ATTRS", "", List, "attributes that nobody may edit"},
	{"PROTECTED_JOB_ATTRS", "", List, "attributes that only a superuser of the queue may edit"},

	// Logs.
	{"DEFAULT_USERLOG_FORMAT_OPTIONS", "", List, "the form of jobs' logs: XML or JSON, and ISO_DATE, UTC, SUB_SECOND or LEGACY"},
	{"EVENT_LOG", "", Path, "a log of every job's events"},
	{"EVENT_LOG_FORMAT_OPTIONS", "", List, "its form, in the words of DEFAULT_USERLOG_FORMAT_OPTIONS"},
	{"EVENT_LOG_USE_XML", "false", Boolean, "whether it is XML"},
	{"EVENT_LOG_JOB_AD_INFORMATION_ATTRS", "", List, "attributes of the job to write there after each event"},
	{"EVENT_LOG_MAX_SIZE", "$(MAX_EVENT_LOG:1000000)", Text, "the size at which it is rotated; 0 for never"},
	{"MAX_EVENT_LOG", "", Text, "an older name of EVENT_LOG_MAX_SIZE"},
	{"EVENT_LOG_MAX_ROTATIONS", "1", Integer, "how many of its earlier files are kept"},
	{"EVENT_LOG_FSYNC", "false", Boolean, "whether its events are synced, and so outlast a power loss"},
	{"EVENT_LOG_LOCKING", "false", Boolean, "whether its events wait while another process has a lock on it"},
	{"ENABLE_HISTORY_ROTATION", "true", Boolean, "whether HISTORY is rotated"},
	{"MAX_HISTORY_LOG", "20971520", Text, "the size at which it is; 0 for any"},
	{"ROTATE_HISTORY_DAILY", "false", Boolean, "whether it also is on each new day"},
	{"ROTATE_HISTORY_MONTHLY", "false", Boolean, "whether it also is in each new month"},
	{"MAX_HISTORY_ROTATIONS", "2", Integer, "how many of its earlier files are kept"},
	{"MASTER_LOG", "$(LOG)/MasterLog", Path, "the master's own log"},
	{"COLLECTOR_LOG", "$(LOG)/CollectorLog", Path, "the manager's"},
	{"NEGOTIATOR_LOG", "$(COLLECTOR_LOG)", Path, "what condor_fetchlog gives for NEGOTIATOR; nothing else is written there"},
	{"SCHEDD_LOG", "$(LOG)/SchedLog", Path, "the schedd's log"},
	{"STARTD_LOG", "$(LOG)/StartLog", Path, "the startd's"},
	{"STARTER_LOG", "$(LOG)/StarterLog", Path, "that of the daemon which runs local jobs"},
	{"DEBUG_TIME_FORMAT", "", Text, "how each line of those starts, as a format for strftime"},
	{"LOGS_USE_TIMESTAMP", "false", Boolean, "whether it starts with the seconds since 1970 instead"},
	{"MAX_DEFAULT_LOG", "10 Mb", Text, "the size, or an age such as 1 Day, at which a daemon's log is rotated; 0 for never"},
	{"MAX_MASTER_LOG", "$(MAX_DEFAULT_LOG)", Text, "likewise for MasterLog"},
	{"MAX_COLLECTOR_LOG", "$(MAX_DEFAULT_LOG)", Text, "likewise for CollectorLog"},
	{"MAX_SCHEDD_LOG", "$(MAX_DEFAULT_LOG)", Text, "likewise for SchedLog"},
	{"MAX_STARTD_LOG", "$(MAX_DEFAULT_LOG)", Text, "likewise for StartLog"},
	{"MAX_STARTER_LOG", "$(MAX_DEFAULT_LOG)", Text, "likewise for StarterLog"},
	{"MAX_NUM_MASTER_LOG", "1", Integer, "how many earlier files of MasterLog are kept"},
	{"MAX_NUM_COLLECTOR_LOG", "1", Integer, "likewise of CollectorLog"},
	{"MAX_NUM_SCHEDD_LOG", "1", Integer, "likewise of SchedLog"},
	{"MAX_NUM_STARTD_LOG", "1", Integer, "likewise of StartLog"},
	{"MAX_NUM_STARTER_LOG", "1", Integer, "likewise of StarterLog"},

	// Mail.
	{"SENDMAIL", "sendmail", Path, "a mailer that takes -t -i, and the message with its headers"},
	{"MAIL", "/usr/bin/mail", Path, "a mailer that takes -s SUBJECT and addresses, and the body"},
	{"MAIL_FROM", "", Text, "the From header, with SENDMAIL"},
	{"EMAIL_DOMAIN", "", Text, "completes an address that has no domain, instead of UID_DOMAIN"},
	{"EMAIL_SIGNATURE", "", Text, "the last line of each mail"},
	{"CONDOR_SUPPORT_EMAIL", "", Text, "the address in the usual signature, instead of CONDOR_ADMIN"},

	// Transfers.
	{"MAX_TRANSFER_INPUT_MB", "-1", Expression, "max_transfer_input_mb for a job that gives none; negative for no limit"},
	{"MAX_TRANSFER_OUTPUT_MB", "-1", Expression, "likewise for output"},
	{"ENABLE_URL_TRANSFERS", "true", Boolean, "whether a job's files may be named by URLs"},
	{"SIGN_S3_URLS", "true", Boolean, "whether s3:// and gs:// URLs are signed on the access point"},
	{"URL_TRANSFER_TIMEOUT", "60", Seconds, "how long an HTTP server may be silent"},
	{"URL_TRANSFER_RETRIES", "3", Integer, "how often an HTTP transfer is tried again after a failure that may pass"},
	{"FILETRANSFER_PLUGINS", "", List, "the absolute paths of programs that transfer URLs"},
	{"FILETRANSFER_PLUGIN_CLASSAD_TIMEOUT", "20", Seconds, "how long a plug-in may take to describe itself"},
	{"MAX_FILE_TRANSFER_PLUGIN_LIFETIME", "72000", Seconds, "how long a plug-in, or a batch of HTTP transfers, may take"},

	// Workflows.
	{"DAGMAN_MAX_JOBS_SUBMITTED", "0", Integer, "the most nodes of a DAG in the queue; 0 for no limit, as for the next five"},
	{"DAGMAN_MAX_JOBS_IDLE", "1000", Integer, "no node is submitted while so many of a DAG's jobs are idle or held"},
	{"DAGMAN_MAX_PRE_SCRIPTS", "20", Integer, "the most PRE scripts of a DAG at once"},
	{"DAGMAN_MAX_POST_SCRIPTS", "20", Integer, "likewise for POST scripts"},
	{"DAGMAN_MAX_HOLD_SCRIPTS", "20", Integer, "likewise for HOLD scripts"},
	{"MAX_CONCURRENT_DAG_SCRIPTS", "MAX({40, 4 * $(DETECTED_CPUS_LIMIT)})", Integer, "the most scripts of all the DAGs on an access point"},
	{"DAGMAN_MAX_SUBMIT_ATTEMPTS", "6", Integer, "how often a node's submit is tried"},
	{"DAGMAN_SUBMIT_DELAY", "0", Integer, "the seconds between two submits"},
	{"DAGMAN_SUBMIT_DEPTH_FIRST", "false", Boolean, "whether the node that became ready last goes first"},
	{"DAGMAN_RETRY_NODE_FIRST", "false", Boolean, "whether a retry goes before the other ready nodes"},
	{"DAGMAN_DEFAULT_PRIORITY", "0", Integer, "added to every node's priority"},
	{"DAGMAN_ALWAYS_RUN_POST", "false", Boolean, "whether a POST script runs after a PRE script has failed"},
	{"DAGMAN_MAX_JOB_HOLDS", "100", Integer, "a node's job is removed at this hold; 0 for never"},
	{"DAGMAN_NODE_JOB_FAILURE_TOLERANCE", "0", Integer, "how many of a node's jobs may fail"},
	{"DAGMAN_REMOVE_JOB_LIST_ON_FAILURE", "true", Boolean, "whether a failed node's other jobs are removed"},
	{"DAGMAN_PROHIBIT_MULTI_JOBS", "false", Boolean, "whether a node may have only one job"},
	{"DAGMAN_DEFAULT_APPEND_VARS", "false", Boolean, "whether VARS beat the submit file"},
	{"DAGMAN_SUPPRESS_NOTIFICATION", "false", Boolean, "whether nodes' jobs send no mail"},
	{"DAGMAN_SUPPRESS_JOB_LOGS", "false", Boolean, "whether their own logs are left unwritten"},
	{"DAGMAN_RECORD_MACHINE_ATTRS", "", List, "attributes of its machine that each node's job records, also in its logs"},
	{"DAGMAN_DEFAULT_NODE_LOG", "@(DAG_DIR)/@(DAG_FILE).nodes.log", Text, "the log of all a DAG's nodes"},
	{"DAGMAN_AUTO_RESCUE", "true", Boolean, "whether a DAG resumes from its newest rescue file"},
	{"DAGMAN_MAX_RESCUE_NUM", "100", Integer, "the highest number of a rescue file"},
	{"DAGMAN_RESET_RETRIES_UPON_RESCUE", "true", Boolean, "whether a resumed node has all its retries again"},
	{"DAGMAN_GENERATE_SUBDAG_SUBMITS", "true", Boolean, "whether DAGMan writes the submit files of sub-DAGs"},
	{"DAGMAN_MUNGE_NODE_NAMES", "true", Boolean, "whether the nodes of several DAG files are numbered by file"},
	{"DAGMAN_MANAGER_JOB_APPEND_GETENV", "", List, "further variables that DAGMan gets from its submitter"},
	{"DAGMAN_INSERT_SUB_FILE", "", Path, "lines for every DAGMan's submit file"},
	{"DAGMAN_CONFIG_FILE", "", Path, "the configuration of a DAG that names none"},
	{"DAGMAN_METRICS_FILE_VERSION", "2", Integer, "with 1, the metrics file calls nodes jobs"},
	{"DAGMAN_REPORT_GRAPH_METRICS", "false", Boolean, "whether it has the graph's height, width and edges"},
	{"DAGMAN_VERBOSITY", "3", Integer, "below 3, the dagman.out file leaves out single events"},

	// Slots.
	{"NUM_CPUS", "$(DETECTED_CPUS_LIMIT)", Integer, "the processors on offer"},
	{"COUNT_HYPERTHREAD_CPUS", "true", Boolean, "whether DETECTED_CPUS counts threads rather than cores"},
	{"MEMORY", "$(DETECTED_MEMORY)", Integer, "the memory on offer, in MiB"},
	{"RESERVED_MEMORY", "0", Integer, "memory kept back from jobs, in MiB"},
	{"DISK", "", Integer, "the scratch space on offer, in KiB, instead of what is free under EXECUTE"},
	{"RESERVED_DISK", "0", Integer, "space under EXECUTE kept back from jobs, in MiB"},
	{"INPUT_CACHE_SIZE", "10240", Integer, "the most that a worker keeps of inputs from other machines, in MiB; 0 for none"},
	{"TRANSFER_STALL_TIME", "2", Seconds, "how long a job's files may keep it waiting before others get its slot"},
	{"ENABLE_SSH_TO_JOB", "true", Expression, "whether a job's owner may open a shell in it on this machine"},
	{"SCHEDD_ENABLE_SSH_TO_JOB", "true", Expression, "the same for this access point's jobs, on any machine"},
	{"ENABLE_CHIRP", "true", Boolean, "whether jobs may use condor_chirp"},
	{"ENABLE_CHIRP_IO", "true", Boolean, "whether they may use its commands for files"},
	{"ENABLE_CHIRP_UPDATES", "true", Boolean, "whether they may use set_job_attr and ulog"},
	{"ENABLE_CHIRP_DELAYED", "true", Boolean, "whether they may use its delayed commands"},
	{"CHIRP_DELAYED_UPDATE_PREFIX", "Chirp*", List, "the attributes that the delayed commands may name"},
	{"CHIRP_DELAYED_UPDATE_MAX_ATTRS", "100", Integer, "the most delayed updates that one job may have waiting"},
	{"STARTD_NAME", "", Text, "what follows the slot's number in its name, instead of the host"},
	{"STARTER_SETS_HOME_ENV", "true", Boolean, "whether a job's HOME is its user's home directory"},
	{"STARTER_NUM_THREADS_ENV_VARS", "CUBACORES GOMAXPROCS JULIA_NUM_THREADS MKL_NUM_THREADS NUMEXPR_NUM_THREADS OMP_NUM_THREADS " +
		"OMP_THREAD_LIMIT OPENBLAS_NUM_THREADS PYTHON_CPU_COUNT ROOT_MAX_THREADS TF_LOOP_PARALLEL_ITERATIONS TF_NUM_THREADS",
		List, "variables that are set to the number of a job's cores"},
	{"STARTD_ATTRS", "", List, "macros that become attributes of every slot"},
	{"SLOT<N>_<knob>", "", Text, "one slot's own START, RANK, STARTD_ATTRS or other policy, or its value for one of those attributes"},
	{"SLOT_TYPE_<N>_<knob>", "", Text, "likewise for the slots of a type"},
	{"STARTD_PARTITIONABLE_SLOT_ATTRS", "", List, "further attributes of its dynamic slots that a partitionable one lists, as ChildName"},
	{"STARTD_SLOT_ATTRS", "", List, "attributes that each slot shows of every other, as slot2_State"},
	{"STARTD_JOB_ATTRS", "ImageSize, ExecutableSize, JobUniverse, NiceUser", List, "attributes that a slot shows of its job"},
	{"NUM_SLOTS", "", Integer, "divides a machine that has no slot types into so many equal slots"},
	{"SLOT_TYPE_0_PARTITIONABLE", "true", Boolean, "whether those are partitionable"},
	{"NUM_SLOTS_TYPE_<N>", "", Integer, "how many slots of a type there are"},
	{"SLOT_TYPE_<N>", "", Text, "what each gets, such as 1/4 or cpus=2, memory=auto"},
	{"SLOT_TYPE_<N>_PARTITIONABLE", "", Boolean, "whether jobs get parts of them, and not the whole"},
	{"MACHINE_RESOURCE_<name>", "", Text, "a custom resource: how much there is, or the ids of its devices"},
	{"MACHINE_RESOURCE_INVENTORY_<name>", "", Text, "a command that prints that, as Detected<name>"},
	{"MACHINE_RESOURCE_NAMES", "", List, "if set, the only custom resources that count"},
	{"OFFLINE_MACHINE_RESOURCE_<name>", "", List, "devices that no further job gets"},
	{"ENVIRONMENT_FOR_Assigned<name>", "", Text, "variables that tell a job its devices"},
	{"ENVIRONMENT_VALUE_FOR_UnAssigned<name>", "", Text, "their value for a job that has none"},
	{"ENVIRONMENT_FOR_AssignedGPUs", "GPU_DEVICE_ORDINAL=/(CUDA|OCL)//  CUDA_VISIBLE_DEVICES=/CUDA//", Text, "the same for GPUs"},
	{"ENVIRONMENT_VALUE_FOR_UnAssignedGPUs", "10000", Text, "an index that no GPU has, and so hides them all"},
	{"STARTD_DETECT_GPUS", "-properties $(GPU_DISCOVERY_EXTRA)", Text, "the flags of condor_gpu_discovery, or false for no search"},
	{"GPU_DISCOVERY_EXTRA", "-extra", Text, "further flags, which use FEATURE : GPUs takes too"},
	{"STARTD_INVENTORY_TIMEOUT", "20", Seconds, "how long nvidia-smi or the command of an inventory may take"},
	{"CONSUMPTION_POLICY", "false", Boolean, "whether CONSUMPTION_<name> is used"},
	{"CONSUMPTION_<name>", "", Expression, "how much of a resource a job is given, and must find free"},
	{"MODIFY_REQUEST_EXPR_REQUEST<name>", "", Expression, "how much of a custom resource a job is given"},
	{"ASSIGN_CPU_AFFINITY", "false", Expression, "whether a job is kept to as many cores as its slot has"},
	{"ENFORCE_CPU_AFFINITY", "false", Boolean, "whether any other job is kept to the cores of SLOT<N>_CPU_AFFINITY"},
	{"SLOT<N>_CPU_AFFINITY", "", List, "those cores; by default one, by the slot's number"},
	{"STARTER_JOB_ENVIRONMENT", "", Text, "variables that every job has, unless it sets them itself"},
	{"JOB_RENICE_INCREMENT", "", Expression, "how much nicer a job is than the daemons, from 0 to 19; it reads the job's ad"},
	{"USER_JOB_WRAPPER", "", Path, "a program that is given each job's command line, and must execute it"},
	{"ALLOW_SCRIPTS_TO_RUN_AS_EXECUTABLES", "true", Boolean, "whether Windows runs other scripts than batch files"},
	{"OPEN_VERB_FOR_<EXT>_FILES", "", Text, "the verb in the registry that runs scripts of that type, instead of Open"},
	{"STARTD_HISTORY", "", Path, "a record of the runs on this machine, rotated as HISTORY is"},
	{"SLOT_WEIGHT", "Cpus", Expression, "what a slot counts for in a user's share"},
	{"MODIFY_REQUEST_EXPR_REQUESTCPUS", "quantize(RequestCpus,{1})", Expression, "the processors that a job is given"},
	{"MODIFY_REQUEST_EXPR_REQUESTMEMORY", "quantize(RequestMemory,{128})", Expression, "the memory that a job is given"},
	{"MODIFY_REQUEST_EXPR_REQUESTDISK", "quantize(RequestDisk,{Target.DiskQuantum?:1024})", Expression, "the disk that a job is given"},

	// Runtimes.
	{"STARTD_SELF_TESTS", "all", List, "the runtimes that this machine tests, and offers if they pass, the preferred first; or all, or none"},
	{"SELF_TEST_TIMEOUT", "120", Seconds, "how long one command of a self-test may take"},
	{"SELF_TEST_RETRY_INTERVAL", "10", Seconds, "how soon a self-test that failed is tried again; it doubles six times"},

	// Limits.
	{"BASE_CGROUP", "kuntur", Text, "how the name of the jobs' cgroup starts; empty for no cgroups"},
	{"CGROUP_MEMORY_LIMIT_POLICY", "hard", Text, "hard to hold a job that uses more memory than its slot has, or none"},
	{"STARTD_ENFORCE_DISK_LIMITS", "true", Boolean, "whether a job is held for using more disk than its slot has"},

	// A slot's policy.
	{"START", "True", Expression, "whether a job may start"},
	{"RANK", "", Expression, "which jobs the machine prefers"},
	{"IS_OWNER", "False", Expression, "whether a slot with no job shows the state Owner"},
	{"WANT_SUSPEND", "False", Expression, "whether SUSPEND is asked, rather than PREEMPT"},
	{"SUSPEND", "False", Expression, "when to suspend a job"},
	{"CONTINUE", "True", Expression, "when to resume a suspended job"},
	{"PREEMPT", "False", Expression, "when to evict a job"},
	{"WANT_VACATE", "True", Expression, "whether an evicted job may end by itself first"},
	{"WANT_HOLD", "", Expression, "whether an evicted job is held"},
	{"WANT_HOLD_REASON", "", Expression, "its HoldReason"},
	{"WANT_HOLD_SUBCODE", "", Expression, "its HoldReasonSubCode"},
	{"KILL", "False", Expression, "when to stop waiting for an evicted job"},
	{"MaxJobRetirementTime", "0", Expression, "how long a job may run before it can be evicted"},
	{"MachineMaxVacateTime", "$(MaxVacateTime)", Expression, "how long an evicted job has to end"},
	{"KILLING_TIMEOUT", "30", Seconds, "has no effect: a job is killed at once"},
	{"WANT_SUSPEND_VANILLA", "", Expression, "replaces WANT_SUSPEND for vanilla jobs"},
	{"SUSPEND_VANILLA", "", Expression, "replaces SUSPEND for vanilla jobs"},
	{"CONTINUE_VANILLA", "", Expression, "replaces CONTINUE for vanilla jobs"},
	{"PREEMPT_VANILLA", "", Expression, "replaces PREEMPT for vanilla jobs"},
	{"WANT_VACATE_VANILLA", "", Expression, "replaces WANT_VACATE for vanilla jobs"},
	{"KILL_VANILLA", "", Expression, "replaces KILL for vanilla jobs"},
	{"DEFAULT_DRAINING_START_EXPR", "", Expression, "the -start of a condor_drain that gives none"},
	{"CLAIM_WORKLIFE", "1200", Seconds, "how long a claim takes new jobs"},
	{"POLLING_INTERVAL", "5", Seconds, "how often jobs are measured, and a policy that mentions time is evaluated"},

	// What a machine senses.
	{"CONSOLE_DEVICES", "mouse, console", List, "the files under /dev whose use is the console's"},
	{"STARTD_HAS_BAD_UTMP", "false", Boolean, "whether terminals count that nobody has logged in on"},
	{"SLOTS_CONNECTED_TO_CONSOLE", "0", Integer, "the slots up to this number notice the keyboard and the mouse"},
	{"SLOTS_CONNECTED_TO_KEYBOARD", "0", Integer, "those up to this one notice terminals too"},
	{"DISCONNECTED_KEYBOARD_IDLE_BOOST", "1200", Seconds, "how long the other slots count as idle when the startd starts"},
	{"CPU_BUSY", "(LoadAvg - CondorLoadAvg) >= $(HighLoad)", Expression, "what CpuIsBusy is, unless the macro CpuBusy is set"},
	{"STARTD_LATCH_EXPRS", "", List, "macros for which slots advertise <name>Value, and <name>Time of its last change"},
	{"STARTD_CRON_JOBLIST", "", List, "the programs that add to slots' ads, each with its STARTD_CRON_<name>_EXECUTABLE, _MODE, _PERIOD and so on"},
	{"STARTD_CRON_AUTOPUBLISH", "If_Changed", Text, "when the manager hears of their output at once; or Always, or Never"},
	{"STARTD_CRON_MAX_JOB_LOAD", "0.1", Real, "what the _JOB_LOAD of those that run may add up to"},
	{"STARTD_CRON_LOG_NON_ZERO_EXIT", "false", Boolean, "whether the log has the output of one that fails"},
	{"STARTD_CRON_CONFIG_VAL", "", Path, "passed on in their environment"},

	// Sharing the pool.
	{"NEGOTIATOR_INTERVAL", "60", Seconds, "the longest that a drift of priorities goes unheeded; all else is matched at once"},
	{"NEGOTIATOR_PRE_JOB_RANK", "", Expression, "which slot a job gets, before its own rank; by default the slot's RANK"},
	{"NEGOTIATOR_POST_JOB_RANK", "", Expression, "which it gets of those that it ranks alike, before the fullest"},
	{"NEGOTIATOR_MATCH_EXPRS", "", List, "macros that become attributes of matched jobs, after NegotiatorMatchExpr"},
	{"NEGOTIATOR_USE_SLOT_WEIGHTS", "true", Boolean, "whether a slot counts as its SLOT_WEIGHT, rather than as 1"},
	{"NEGOTIATOR_SLOT_POOLSIZE_CONSTRAINT", "$(GROUP_DYNAMIC_MACH_CONSTRAINT)", Expression, "the slots that make up the pool that quotas divide"},
	{"GROUP_DYNAMIC_MACH_CONSTRAINT", "", Expression, "an older name of NEGOTIATOR_SLOT_POOLSIZE_CONSTRAINT"},
	{"GROUP_NAMES", "", List, "the groups; each may have GROUP_QUOTA_<name>, GROUP_QUOTA_DYNAMIC_<name> and GROUP_PRIO_FACTOR_<name>"},
	{"GROUP_ACCEPT_SURPLUS", "false", Boolean, "whether a group may use quota that others leave; also with _<name>"},
	{"GROUP_AUTOREGROUP", "false", Boolean, "whether, past its quota, its jobs compete with those of no group; also with _<name>"},
	{"GROUP_SORT_EXPR", "", Expression, "orders the groups that are below their quotas, instead of the part that each uses"},
	{"NEGOTIATOR_ALLOW_QUOTA_OVERSUBSCRIPTION", "true", Boolean, "whether static quotas may add up to more than their parent's"},
	{"CONCURRENCY_LIMIT_DEFAULT", "", Real, "the bound of a concurrency limit that has no <name>_LIMIT; with _<set>, of those named set.name"},
	{"NEGOTIATOR_CONSIDER_EARLY_PREEMPTION", "false", Boolean, "whether a job is told to go while it still has retirement time"},
	{"ALLOW_PSLOT_PREEMPTION", "false", Boolean, "whether several jobs may be evicted for one"},
	{"PREEMPTION_RANK", "(RemoteUserPrio * 1000000) - ifThenElse(isUndefined(TotalJobRuntime), 0, TotalJobRuntime)", Expression, "which job is evicted first"},
	{"NEGOTIATOR_CONSIDER_PREEMPTION", "true", Boolean, "whether a running job may lose its slot to another"},
	{"PREEMPTION_REQUIREMENTS", "False", Expression, "when a user with better priority may take a busy slot"},
	{"PRIORITY_HALFLIFE", "86400", Seconds, "how fast past usage is forgotten"},
	{"DEFAULT_PRIO_FACTOR", "1000", Real, "the priority factor of a submitter who has not been given one"},
	{"NICE_USER_PRIO_FACTOR", "10000000000", Real, "likewise for jobs with nice_user"},
	{"NICE_USER_ACCOUNTING_GROUP_NAME", "nice-user", Text, "the accounting group of those jobs"},
	{"REMOTE_PRIO_FACTOR", "10000000", Real, "likewise for submitters of another domain than ACCOUNTANT_LOCAL_DOMAIN"},
	{"ACCOUNTANT_LOCAL_DOMAIN", "", Text, "the domain of local submitters; without it, all are local"},

	// Shorthand for writing policies.
	{"MINUTE", "60", Integer, "seconds in a minute"},
	{"HOUR", "3600", Integer, "seconds in an hour"},
	{"VANILLA", "5", Integer, "the number of the vanilla universe"},
	{"MPI", "8", Integer, "the number of the retired MPI universe"},
	{"VM", "13", Integer, "the number of the VM universe"},
	{"STANDARD", "1", Integer, "the number of the retired standard universe"},
	{"IsVanilla", "(TARGET.JobUniverse == $(VANILLA))", Expression, "whether the job is vanilla"},
	{"IsMPI", "(TARGET.JobUniverse == $(MPI))", Expression, "whether the job is of the MPI universe"},
	{"IsVM", "(TARGET.JobUniverse == $(VM))", Expression, "whether the job is a virtual machine"},
	{"IsStandard", "(TARGET.JobUniverse == $(STANDARD))", Expression, "whether the job is of the standard universe"},
	{"StateTimer", "(time() - EnteredCurrentState)", Expression, "seconds in the slot's present state"},
	{"ActivityTimer", "(time() - EnteredCurrentActivity)", Expression, "seconds in the slot's present activity"},
	{"ActivationTimer", "ifThenElse(JobStart =!= UNDEFINED, time() - JobStart, 0)", Expression, "seconds since the job started"},
	{"BackgroundLoad", "0.3", Real, "the load of a machine that is otherwise idle"},
	{"HighLoad", "0.5", Real, "the load of a machine that is in use"},
	{"StartIdleTime", "15 * $(MINUTE)", Seconds, "how long a desktop is idle before a job starts"},
	{"ContinueIdleTime", "5 * $(MINUTE)", Seconds, "how long a desktop is idle before a job resumes"},
	{"MaxSuspendTime", "10 * $(MINUTE)", Seconds, "how long a desktop keeps a job suspended"},
	{"MaxVacateTime", "10 * $(MINUTE)", Seconds, "the default of MachineMaxVacateTime"},
}
