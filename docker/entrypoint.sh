#!/bin/bash
set -e
# shellcheck disable=SC1091
source /opt/c2f/install/setup.bash
exec "$@"
