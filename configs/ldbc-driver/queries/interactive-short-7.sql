SELECT * FROM snb.is7_replies(:messageId)
