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

// permissions returns what a role may do on the server, or nil for no limits.
func permissions(role access.Role) *server.Permissions {
	if role.May(access.Administer) {
		return nil
	}
	// Every role that may connect may read the notices.
	publish := []string{
		"$JS.API.STREAM.INFO." + noticeStream,
		"$JS.API.DIRECT.GET." + noticeStream + ".>",
		"$JS.API.STREAM.MSG.GET." + noticeStream,
	}
	subscribe := []string{"_INBOX.>", noticeSubjects}
	if role.May(access.Send) {
		publish = append(publish, wire.BatchSubjectPrefix+"*", wire.LiveSubjectPrefix+"*", wire.PartSubjectPrefix+"*")
		subscribe = append(subscribe, wire.AskSubjectPrefix+"*")
	}
	if role.May(access.View) {
		subscribe = append(subscribe, wire.LiveSubjectPrefix+"*")
	}
	return &server.Permissions{
		Publish:   &server.SubjectPermission{Allow: publish},
		Subscribe: &server.SubjectPermission{Allow: subscribe},
	}
}

// authenticator checks the clients of one run of a server.
type authenticator struct {
	gate *access.Gate
	// ownSecret is what clients in this process give.
	ownSecret string
	// clients has the access.Token of each connection, by the connection's id.
	clients sync.Map
}

// Check lets a client in if it gives a token, as a token or as a password.
func (a *authenticator) Check(client server.ClientAuthentication) bool {
	options := client.GetOpts()
	secret := cmp.Or(options.Token, options.Password)
	if subtle.ConstantTimeCompare([]byte(secret), []byte(a.ownSecret)) == 1 {
		client.RegisterUser(&server.User{Username: "tacho"})
		return true
	}
	token, inForce := a.gate.Check(secret)
	// Subjects cannot be told apart by driver, so a limited token gets none.
	mayConnect := token.Role.May(access.Send) || token.SeesEverything()
	if !inForce || !mayConnect {
		return false
	}
	client.RegisterUser(&server.User{Username: token.Name, Permissions: permissions(token.Role)})
	a.clients.Store(client.GetID(), token)
	return true
}

// DropRevoked closes the connections whose token has been revoked, and forgets
// those that have closed.
func (e *Embedded) DropRevoked() {
	e.mu.Lock()
	defer e.mu.Unlock()
	clients := &e.authenticator.clients
	clients.Range(func(key, value any) bool {
		id := key.(uint64)
		token := value.(access.Token)
		if !e.guard.Gate.Holds(token) || e.server.GetClient(id) == nil {
			_ = e.server.DisconnectClientByID(id) // This fails only if the client has gone.
			clients.Delete(id)
		}
		return true
	})
}
