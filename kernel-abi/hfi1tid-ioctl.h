/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The driver's own uverbs object and its methods, which both hosts serve. */
#ifndef HFI1TID_IOCTL_H
#define HFI1TID_IOCTL_H

#include <linux/types.h>

/* Where uverbs has a driver's ids start. */
#define HFI1TID_DRIVER_NS (1U << 12)

enum hfi1tid_objects {
	HFI1TID_OBJECT_TID = HFI1TID_DRIVER_NS,
};

enum hfi1tid_methods {
	/*
	 * MR, ADDR, LENGTH; gives ENTRIES. EINVAL unless the range is within a
	 * writable MR, EEXIST if it overlaps a programmed one, EDQUOT past the
	 * process's quota, ENOSPC past the device's, EAGAIN while transfers
	 * hold the entries.
	 */
	HFI1TID_METHOD_PROGRAM = HFI1TID_DRIVER_NS,
	/* MR, ADDR. ENOENT unless a programmed range starts there. */
	HFI1TID_METHOD_FREE,
	/* QP; gives INFO, a struct hfi1tid_qp_info. */
	HFI1TID_METHOD_QUERY_QP,
	/* QP, THRESHOLD. With 0 the QP starts no transfer by TID RDMA. */
	HFI1TID_METHOD_SET_THRESHOLD,
	/* Gives INFO, a struct hfi1tid_device_info. */
	HFI1TID_METHOD_QUERY_DEVICE,
	/* Gives INFO, a struct hfi1tid_congestion_log. */
	HFI1TID_METHOD_QUERY_CONGESTION,
	/* QP. Only the module has it: the embedded host gives a function. */
	HFI1TID_METHOD_DOORBELL,
};

/* All that a method has are mandatory. */
enum hfi1tid_attrs {
	HFI1TID_ATTR_MR = HFI1TID_DRIVER_NS,
	HFI1TID_ATTR_QP,
	HFI1TID_ATTR_ADDR, /* __u64 */
	HFI1TID_ATTR_LENGTH, /* __u64 */
	HFI1TID_ATTR_THRESHOLD, /* __u32 */
	HFI1TID_ATTR_ENTRIES, /* __u32 */
	HFI1TID_ATTR_INFO,
};

enum hfi1tid_tid_state {
	HFI1TID_TID_OFF, /* not RC over a network, or off on the device */
	HFI1TID_TID_UNASKED,
	HFI1TID_TID_AGREED,
	HFI1TID_TID_REFUSED,
};

/* One direction in which a QP receives by TID. */
struct hfi1tid_flow_info {
	__u32 active;
	__u32 index;
	__u32 generation;
	__u32 sequence;
	__u32 open_segments;
	__u32 waiting;
};

struct hfi1tid_qp_info {
	__u32 state;
	__u32 threshold;
	/* These three are 0 until the ends have agreed. */
	__u32 segment_size;
	__u32 read_segments;
	__u32 write_segments;
	__u32 window; /* of plain requests, in packets */
	__u32 round_trip_us;
	__u32 ccti;
	struct hfi1tid_flow_info read_flow; /* for our READs */
	struct hfi1tid_flow_info write_flow; /* for the peer's WRITEs */
};

struct hfi1tid_device_info {
	__u32 threshold;
	__u32 entries;
	__u32 free_entries; /* neither programmed nor in use */
	__u32 programmed_entries;
	__u32 own_entries; /* programmed by this process */
	__u32 quota;
	__u32 flows;
	__u32 free_flows;
	__u32 grant_budget;
	__u32 granted_bytes;
	__u32 waiters;
	__u32 reserved;
};

#define HFI1TID_CONGESTION_EVENTS 96

/* A CNP has left a QP's CCTI at or above the threshold. */
struct hfi1tid_congestion_event {
	__aligned_u64 time_ns; /* of CLOCK_MONOTONIC */
	__u8 remote_gid[16];
	__u32 local_qp;
	__u32 remote_qp;
	__u8 sl;
	__u8 qp_type;
	__u8 ccti;
	__u8 reserved[5];
};

struct hfi1tid_congestion_log {
	__aligned_u64 total; /* of events since the device started */
	__u32 threshold;
	__u32 count;
	/* The newest @count, oldest first. */
	struct hfi1tid_congestion_event events[HFI1TID_CONGESTION_EVENTS];
};

#endif
