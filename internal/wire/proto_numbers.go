package wire

// These are the field numbers of proto/batch.proto, named by message and field.
// They are in stored batches, so none can ever change.

// Batch has these, and the track's fields.
const (
	batchFormat      = 1
	batchSession     = 2
	batchSeq         = 3
	batchLast        = 4
	batchInterrupted = 5
	batchTags        = 10
	batchChildren    = 11
)

// Child has these, and the track's fields.
const (
	childID       = 1
	childParent   = 2
	childName     = 3
	childMetadata = 4
)

// The track's fields hold one road user's samples. They have the same numbers in Batch and in Child.
const (
	trackTimes       = 6
	trackChannels    = 7
	trackEvents      = 8
	trackMarks       = 9
	trackPackedTimes = 12
)

const (
	sessionID          = 1
	sessionDrive       = 2
	sessionName        = 3
	sessionDriver      = 4
	sessionScenario    = 5
	sessionStartedAt   = 6
	sessionMetadata    = 7
	sessionMaxGap      = 8
	sessionVideos      = 9
	sessionWarnings    = 10
	sessionAttachments = 11
	sessionFork        = 12
	sessionRig         = 13
	sessionReports     = 14
)

const (
	attachmentName     = 1
	attachmentURI      = 2
	attachmentSize     = 3
	attachmentSHA256   = 4
	attachmentMetadata = 5
	attachmentReplay   = 6
	attachmentOffset   = 7
)

const (
	forkID   = 1
	forkTime = 2
)

const (
	videoName   = 1
	videoURI    = 2
	videoOffset = 3
)

const (
	channelName         = 1
	channelUnit         = 2
	channelTolerance    = 3
	channelAngle        = 4
	channelRest         = 5
	channelMin          = 6
	channelMax          = 7
	channelValues       = 8
	channelPackedValues = 9
)

const (
	eventTime    = 1
	eventChannel = 2
	eventValue   = 3
)

const (
	markTime  = 1
	markKind  = 2
	markLabel = 3
)

// These are the fields of google.protobuf.Timestamp.
const (
	timestampSeconds = 1
	timestampNanos   = 2
)

// These are the fields of google.protobuf.ListValue and Value that a list of texts uses.
const (
	listValues  = 1
	valueString = 3
)
