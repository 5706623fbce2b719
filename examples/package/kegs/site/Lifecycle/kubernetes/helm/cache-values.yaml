megabytes: {{ cacheMegabytes | int }}
