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
