// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The module's devices, as RDMA netlink tells of them. */
#include <err.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <rdma/rdma_netlink.h>
#include <string.h>
#include <unistd.h>

#include "instance.h"
#include "kernel-abi/hfi1tid-abi.h"

#define PORT 1
#define ATTR(name) RDMA_NLDEV_ATTR_##name

/* Whatever the kernel has, of whichever driver. */
struct link {
	struct link *next;
	__u32 index;
	char name[IBV_SYSFS_NAME_MAX];
};

typedef void (*reader_fn)(struct nlattr **attrs, void *arg);

struct reader {
	reader_fn read;
	void *arg;
};

static int read_message(struct nl_msg *msg, void *arg)
{
	struct nlattr *attrs[ATTR(MAX)];
	struct reader *reader = arg;
	int err = nlmsg_parse(nlmsg_hdr(msg), 0, attrs, ATTR(MAX) - 1, NULL);

	if (!err)
		reader->read(attrs, reader->arg);
	return err;
}

/* Calls @read for each message of the answer. Returns libnl's error. */
static int query(struct nl_sock *sock, int command, int flags,
		 const struct link *link, reader_fn read, void *arg)
{
	struct nl_msg *msg = checked(nlmsg_alloc_simple(
		RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), flags));
	struct reader reader = { read, arg };
	int err;

	if (link)
		nla_put_u32(msg, ATTR(DEV_INDEX), link->index);
	if (command == RDMA_NLDEV_CMD_GET_CHARDEV)
		nla_put_string(msg, ATTR(CHARDEV_TYPE), "uverbs");
	else if (link && !flags)
		nla_put_u32(msg, ATTR(PORT_INDEX), PORT);

	nl_socket_modify_cb(sock, NL_CB_VALID, NL_CB_CUSTOM, read_message,
			    &reader);
	err = nl_send_auto(sock, msg);
	nlmsg_free(msg);
	return err < 0 ? err : nl_recvmsgs_default(sock);
}

/* Calls @read for each entry of @table, which may be missing. */
static void read_table(struct nlattr *table, reader_fn read, void *arg)
{
	struct nlattr *attrs[ATTR(MAX)], *entry;
	int left;

	if (!table)
		return;
	nla_for_each_nested(entry, table, left)
		if (!nla_parse_nested(attrs, ATTR(MAX) - 1, entry, NULL))
			read(attrs, arg);
}

/* Of any width; 0 if it is missing. */
static __u64 number(const struct nlattr *attr)
{
	if (!attr)
		return 0;
	if (nla_len(attr) == sizeof(__u64))
		return nla_get_u64(attr);
	return nla_len(attr) == sizeof(__u32) ? nla_get_u32(attr) :
						nla_get_u8(attr);
}

static const char *string(const struct nlattr *attr)
{
	return attr ? nla_get_string(attr) : "";
}

static void read_link(struct nlattr **attrs, void *arg)
{
	struct link *link = checked(calloc(1, sizeof(*link))), **end = arg;

	link->index = number(attrs[ATTR(DEV_INDEX)]);
	snprintf(link->name, sizeof(link->name), "%s",
		 string(attrs[ATTR(DEV_NAME)]));
	while (*end)
		end = &(*end)->next;
	*end = link;
}

static void read_driver(struct nlattr **attrs, void *arg)
{
	*(bool *)arg = number(attrs[ATTR(UVERBS_DRIVER_ID)]) ==
		       HFI1TID_DRIVER_ID;
}

/* The kernel names the interface only within its namespace. */
static void read_port(struct nlattr **attrs, void *arg)
{
	struct instance *instance = arg;

	instance->ifindex = number(attrs[ATTR(NDEV_INDEX)]);
}

static void read_counter(struct nlattr **attrs, void *arg)
{
	const char *name = string(attrs[ATTR(STAT_HWCOUNTER_ENTRY_NAME)]);
	struct instance *instance = arg;
	int i;

	for (i = 0; i < HFI1TID_NUM_COUNTERS; i++)
		if (!strcmp(name, counter_names[i]))
			instance->counter[i] =
				number(attrs[ATTR(STAT_HWCOUNTER_ENTRY_VALUE)]);
}

static void read_counters(struct nlattr **attrs, void *arg)
{
	read_table(attrs[ATTR(STAT_HWCOUNTERS)], read_counter, arg);
}

#define READ_TOTAL(total, bits)    \
	if (!strcmp(name, #total)) \
		figures->totals.total = number(value);

static void read_figure(struct hfi1tid_qp_figures *figures, const char *name,
			const struct nlattr *value)
{
	if (!strcmp(name, "peer"))
		nla_strlcpy(figures->peer, value, sizeof(figures->peer));
	if (!strcmp(name, "via"))
		nla_strlcpy(figures->link, value, sizeof(figures->link));
	HFI1TID_QP_TOTALS(READ_TOTAL)
}

/* The driver's attributes are names and values in turn. */
static void read_figures(struct hfi1tid_qp_figures *figures,
			 struct nlattr *table)
{
	const char *name = NULL;
	struct nlattr *attr;
	int left;

	nla_for_each_nested(attr, table, left) {
		if (nla_type(attr) == ATTR(PAD))
			continue;
		if (name)
			read_figure(figures, name, attr);
		name = name ? NULL : string(attr);
	}
}

static void read_qp(struct nlattr **attrs, void *arg)
{
	struct qp_entry *qp = add_qp(arg);

	qp->pid = number(attrs[ATTR(RES_PID)]);
	qp->figures.qpn = number(attrs[ATTR(RES_LQPN)]);
	qp->figures.peer_qpn = number(attrs[ATTR(RES_RQPN)]);
	qp->figures.type = number(attrs[ATTR(RES_TYPE)]);
	qp->figures.state = number(attrs[ATTR(RES_STATE)]);
	if (attrs[ATTR(DRIVER)])
		read_figures(&qp->figures, attrs[ATTR(DRIVER)]);
}

static void read_qps(struct nlattr **attrs, void *arg)
{
	read_table(attrs[ATTR(RES_QP)], read_qp, arg);
}

static void read_device(struct nl_sock *sock, const struct link *link,
			struct instance **list)
{
	struct instance *instance;
	bool ours = false;
	int err;

	query(sock, RDMA_NLDEV_CMD_GET_CHARDEV, 0, link, read_driver, &ours);
	if (!ours)
		return;

	instance = add_instance(list, link->name, 0);
	instance->read_at = now_seconds();
	err = query(sock, RDMA_NLDEV_CMD_RES_QP_GET, NLM_F_DUMP, link, read_qps,
		    instance);
	if (!err)
		err = query(sock, RDMA_NLDEV_CMD_STAT_GET, 0, link,
			    read_counters, instance);
	if (!err)
		err = query(sock, RDMA_NLDEV_CMD_PORT_GET, 0, link, read_port,
			    instance);
	instance->silent = err;
	if (err)
		warnx("cannot read %s: %s", link->name, nl_geterror(err));
}

/* Asking netlink without it would load the RDMA core for nothing. */
bool module_is_visible(void)
{
	return !access("/sys/module/hfi1tid", F_OK) && !device_is_preloaded();
}

void read_module(struct instance **list, const char *selector)
{
	struct link *links = NULL, *link;
	struct nl_sock *sock;
	int err;

	if (!module_is_visible())
		return;

	sock = checked(nl_socket_alloc());
	nl_socket_disable_auto_ack(sock);
	err = nl_connect(sock, NETLINK_RDMA) ?:
		      query(sock, RDMA_NLDEV_CMD_GET, NLM_F_DUMP, NULL,
			    read_link, &links);
	if (err)
		errx(EXIT_FAILURE, "cannot list the RDMA devices: %s",
		     nl_geterror(err));

	while ((link = links)) {
		if (is_selected(selector, link->name, 0))
			read_device(sock, link, list);
		links = link->next;
		free(link);
	}
	nl_socket_free(sock);
}
