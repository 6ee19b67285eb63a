# Runs as root in a new base, under both drivers. The arguments are the user's pip requirements.
set -eu
python3 -m venv --system-site-packages --without-pip /opt/python
if [ $# -gt 0 ]; then
  /opt/python/bin/python -m pip install --no-cache-dir --root-user-action=ignore -- "$@"
fi
apt-get clean
