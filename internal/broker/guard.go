package broker

import (
	"cmp"
	"crypto/subtle"
	"crypto/tls"
	"sync"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/tacho-telemetry/tacho/internal/access"
	"github.com/tacho-telemetry/tacho/internal/wire"
)

// Guard protects an embedded server. The zero value lets anyone in, in the clear.
type Guard struct {
	TLS  *tls.Config
	Gate *access.Gate
	// Denied hears of each connection, publication and subscription that is refused.
	Denied func()
}

// permissions returns nil for no limits.
func permissions(role access.Role) *server.Permissions {
	if role.May(access.Administer) {
		return nil
	}
	const notices = "KV_" + wire.NoticeBucket
	publish := []string{"$JS.API.STREAM.INFO." + notices, "$JS.API.DIRECT.GET." + notices + ".>", "$JS.API.STREAM.MSG.GET." + notices}
	subscribe := []string{"_INBOX.>", "$KV." + wire.NoticeBucket + ".>"}
	if role.May(access.Send) {
		publish = append(publish, wire.BatchSubjectPrefix+"*", wire.LiveSubjectPrefix+"*")
	}
	if role.May(access.View) {
		subscribe = append(subscribe, wire.LiveSubjectPrefix+"*")
	}
	return &server.Permissions{Publish: &server.SubjectPermission{Allow: publish}, Subscribe: &server.SubjectPermission{Allow: subscribe}}
}

// doorman checks the clients of one run of a server.
type doorman struct {
	gate    *access.Gate
	own     string   // the secret of clients in this process
	clients sync.Map // their tokens, by connection
}

// Check takes a token as a token or as a password.
func (d *doorman) Check(c server.ClientAuthentication) bool {
	secret := cmp.Or(c.GetOpts().Token, c.GetOpts().Password)
	if subtle.ConstantTimeCompare([]byte(secret), []byte(d.own)) == 1 {
		c.RegisterUser(&server.User{Username: "tacho"})
		return true
	}
	t, ok := d.gate.Check(secret)
	if !ok || !t.Role.May(access.Send) && !t.Role.May(access.View) {
		return false
	}
	c.RegisterUser(&server.User{Username: t.Name, Permissions: permissions(t.Role)})
	d.clients.Store(c.GetID(), t)
	return true
}

// DropRevoked closes the connections whose token has been revoked.
func (e *Embedded) DropRevoked() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.doorman.clients.Range(func(id, t any) bool {
		if !e.guard.Gate.Holds(t.(access.Token)) || e.server.GetClient(id.(uint64)) == nil {
			_ = e.server.DisconnectClientByID(id.(uint64)) // fails only if it has gone
			e.doorman.clients.Delete(id)
		}
		return true
	})
}
