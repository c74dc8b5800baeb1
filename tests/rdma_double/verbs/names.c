// The names of the values that the stand-in can give.
#include <infiniband/verbs.h>

const char *ibv_wc_status_str(enum ibv_wc_status status) {
  switch (status) {
  case IBV_WC_SUCCESS: return "success";
  case IBV_WC_LOC_LEN_ERR: return "local length error";
  case IBV_WC_LOC_PROT_ERR: return "local protection error";
  case IBV_WC_WR_FLUSH_ERR: return "Work Request Flushed Error";
  case IBV_WC_REM_INV_REQ_ERR: return "remote invalid request error";
  case IBV_WC_REM_ACCESS_ERR: return "remote access error";
  case IBV_WC_REM_OP_ERR: return "remote operation error";
  case IBV_WC_RETRY_EXC_ERR: return "transport retry counter exceeded";
  case IBV_WC_RNR_RETRY_EXC_ERR: return "RNR retry counter exceeded";
  case IBV_WC_REM_INV_RD_REQ_ERR: return "remote invalid RD request";
  case IBV_WC_FATAL_ERR: return "fatal error";
  case IBV_WC_RESP_TIMEOUT_ERR: return "response timeout error";
  default: return "unknown";
  }
}

const char *ibv_event_type_str(enum ibv_event_type type) {
  switch (type) {
  case IBV_EVENT_DEVICE_FATAL: return "local catastrophic error";
  case IBV_EVENT_QP_ACCESS_ERR: return "local access violation work queue error";
  case IBV_EVENT_QP_LAST_WQE_REACHED: return "last WQE reached";
  default: return "unknown";
  }
}

const char *ibv_port_state_str(enum ibv_port_state state) {
  switch (state) {
  case IBV_PORT_DOWN: return "down";
  case IBV_PORT_INIT: return "init";
  case IBV_PORT_ACTIVE: return "active";
  default: return "unknown";
  }
}

const char *ibv_node_type_str(enum ibv_node_type type) {
  return type == IBV_NODE_CA ? "InfiniBand channel adapter" : "unspecified";
}
