import { nativeModule } from "./addon";
import { callNow } from "./call";
import type { Json, JsonObject, Timestamp } from "./values";

/** Tells a member that it now owns a task. */
export interface TaskAssignment {
  type: "task_assignment";
  taskId: string;
  subject: string;
  description: string;
  assignedBy: string;
  timestamp: Timestamp | null;
  extra: JsonObject;
}

/** Tells the lead that a member's turn has ended. */
export interface IdleNotification {
  type: "idle_notification";
  sender: string;
  timestamp: Timestamp | null;
  idleReason: string | null;
  summary: string | null;
  result: string | null;
  failureReason: string | null;
  extra: JsonObject;
}

/** Asks a member to shut down. */
export interface ShutdownRequest {
  type: "shutdown_request";
  requestId: string;
  sender: string;
  reason: string | null;
  timestamp: Timestamp | null;
  extra: JsonObject;
}

/** A member agrees to shut down. */
export interface ShutdownApproved {
  type: "shutdown_approved";
  requestId: string;
  sender: string;
  timestamp: Timestamp | null;
  paneId: string | null;
  backendType: string | null;
  extra: JsonObject;
}

/** A member refuses to shut down. */
export interface ShutdownRejected {
  type: "shutdown_rejected";
  requestId: string;
  reason: string;
  sender: string;
  timestamp: Timestamp | null;
  extra: JsonObject;
}

/** A member asks the lead to approve its plan. */
export interface PlanApprovalRequest {
  type: "plan_approval_request";
  planContent: string;
  requestId: string;
  sender: string;
  planFilePath: string;
  timestamp: Timestamp | null;
  extra: JsonObject;
}

/** The lead's answer to a plan. */
export interface PlanApprovalResponse {
  type: "plan_approval_response";
  requestId: string;
  approved: boolean;
  feedback: string | null;
  permissionMode: string | null;
  timestamp: Timestamp | null;
  extra: JsonObject;
}

/** A member asks the lead whether it may use a tool. */
export interface PermissionRequest {
  type: "permission_request";
  toolName: string;
  requestId: string;
  agentId: string;
  toolUseId: string;
  description: string;
  input: JsonObject;
  permissionSuggestions: Json[];
  extra: JsonObject;
}

/** The lead's answer to a permission request. */
export interface PermissionResponse {
  type: "permission_response";
  requestId: string;
  allowed: boolean;
  permissionUpdates: Json[];
  updatedInput: JsonObject | null;
  error: string | null;
  extra: JsonObject;
}

/** Tells the lead that a member has ended. */
export interface TeammateTerminated {
  type: "teammate_terminated";
  message: string;
  extra: JsonObject;
}

/** A payload that Hive has no type for, kept whole. */
export interface UnknownPayload {
  type: "unknown";
  /** Its own `type`. */
  typeName: string;
  /** All its other keys. */
  fields: JsonObject;
}

/** The typed content of a control message. `extra` holds keys that Hive does not know. */
export type Payload =
  | TaskAssignment
  | IdleNotification
  | ShutdownRequest
  | ShutdownApproved
  | ShutdownRejected
  | PlanApprovalRequest
  | PlanApprovalResponse
  | PermissionRequest
  | PermissionResponse
  | TeammateTerminated
  | UnknownPayload;

type Needing<T extends Payload, Key extends keyof T = never> = Pick<T, "type" | Key> & Partial<T>;

/** A payload to send. Its sender, time and request id are filled in where they are left out. */
export type PayloadInput =
  | Needing<TaskAssignment, "taskId" | "subject">
  | Needing<IdleNotification>
  | Needing<ShutdownRequest>
  | Needing<ShutdownApproved, "requestId">
  | Needing<ShutdownRejected, "requestId" | "reason">
  | Needing<PlanApprovalRequest, "planContent">
  | Needing<PlanApprovalResponse, "requestId" | "approved">
  | Needing<PermissionRequest, "toolName">
  | Needing<PermissionResponse, "requestId" | "allowed">
  | Needing<TeammateTerminated, "message">
  | Needing<UnknownPayload, "typeName">;

/** Reads a message's text. `null` unless it is a JSON object with a `type`. */
export function parsePayload(text: string): Payload | null {
  return callNow(nativeModule, "parse_payload", { text });
}

/** The compact JSON that goes in a message's text. */
export function payloadToText(payload: PayloadInput): string {
  return callNow(nativeModule, "payload_to_text", { payload });
}
