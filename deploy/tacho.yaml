# Settings of the Tacho service. docs/commands.md lists them all.
# After a change: systemctl restart tacho

# The unit lets the service write only here. For another folder, also add
# ReadWritePaths= with "systemctl edit tacho".
data: /var/lib/tacho

# Any address but loopback needs a token first:
#   sudo -u tacho tacho token create --role admin NAME --data /var/lib/tacho
listen: 127.0.0.1:4222
http: 127.0.0.1:8420

# tls-cert: /etc/tacho/cert.pem
# tls-key: /etc/tacho/key.pem
# log-format: json
# timezone: Europe/Oslo
# rules: /etc/tacho/rules.yaml

# Results for other systems: see docs/results-out.md. Anybody can read this file, so
# keep each secret in one of its own, which only root and the group tacho can read.
# public-url: https://tacho.example.org
# webhook-url: https://lms.example.org/hooks/tacho
# webhook-secret-file: /etc/tacho/webhook-secret
# xapi-url: https://lrs.example.org/xapi
# xapi-user: tacho
# xapi-password-file: /etc/tacho/xapi-password
